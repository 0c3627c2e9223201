# A service with state: it adds a line to a file on a volume every second, and counts on from there after a restart.
#
#   berth agent -dev &    # as root
#   berth volume create examples/counter.volume.hcl
#   berth job run examples/counter.nomad.hcl
#   berth alloc exec -job counter cat /data/counts
job "counter" {
  group "counter" {
    update {
      min_healthy_time = "2s"
    }

    volume "data" {
      type            = "csi"
      source          = "counter"
      access_mode     = "single-node-writer"
      attachment_mode = "file-system"
      owner           = "65534" # nobody, whom exec tasks run as
    }

    task "count" {
      driver = "exec"

      config {
        command = "/bin/sh"
        args = ["-c", <<-EOT
          started=$(date +%T.%N)
          touch /data/counts
          count=$(wc -l </data/counts)
          while true; do
            count=$((count + 1))
            echo "$count written by the process that started at $started" | tee -a /data/counts
            sleep 1
          done
          EOT
        ]
      }

      volume_mount {
        volume      = "data"
        destination = "/data"
      }

      resources {
        cpu    = 20
        memory = 16
      }
    }
  }
}
