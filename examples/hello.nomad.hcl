# The smallest useful service: it prints a line every second.
#
#   berth agent -dev &
#   berth job run examples/hello.nomad.hcl
#   berth alloc logs -f -job hello
job "hello" {
  group "greeter" {
    update {
      min_healthy_time = "2s"
    }

    task "greet" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "while true; do echo \"$(date +%T) hello from $WHERE\"; sleep 1; done"]
      }

      env {
        WHERE = "${NOMAD_ALLOC_NAME} on ${node.unique.name}"
      }

      resources {
        cpu    = 20
        memory = 16
      }
    }
  }
}
