# Two web servers, each on a port that the scheduler picks. The nodes need python3.
# `berth service info web` shows the address of each.
job "web" {
  group "site" {
    count = 2

    network {
      port "http" {}
    }

    service {
      name     = "web"
      port     = "http"
      provider = "nomad"

      check {
        type     = "http"
        path     = "/"
        interval = "5s"
        timeout  = "2s"
      }
    }

    # A release that fails the check goes no further, and is undone.
    update {
      max_parallel     = 1
      min_healthy_time = "2s"
      auto_revert      = true
    }

    task "write-page" {
      driver = "raw_exec"

      lifecycle {
        hook = "prestart"
      }

      config {
        command = "/bin/sh"
        args    = ["-c", "echo \"hello from $NOMAD_ALLOC_NAME\" > \"$NOMAD_ALLOC_DIR/data/index.html\""]
      }

      resources {
        cpu    = 20
        memory = 16
      }
    }

    task "serve" {
      driver = "raw_exec"

      config {
        command = "python3"
        args = [
          "-m", "http.server", "${NOMAD_PORT_http}",
          "--bind", "${NOMAD_IP_http}",
          "--directory", "${NOMAD_ALLOC_DIR}/data",
        ]
      }

      resources {
        cpu    = 50
        memory = 64
      }
    }
  }
}
