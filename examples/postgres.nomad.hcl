# PostgreSQL on a volume that the job creates. docs/volumes.md walks through it.
# It needs Debian's postgresql package on the node, and an agent that is root.
job "postgres" {
  group "postgres" {
    update {
      min_healthy_time = "2s"
    }

    volume "data" {
      type            = "csi"
      source          = "postgres"
      access_mode     = "single-node-writer"
      attachment_mode = "file-system"
      owner           = "65534" # nobody, whom exec tasks run as

      create {
        plugin_id    = "local"
        capacity_min = "1GiB"
      }
    }

    task "initdb" {
      driver = "exec"

      lifecycle {
        hook = "prestart"
      }

      config {
        command = "/bin/sh"
        args = ["-ec", <<-EOT
          test -e /data/cluster && exit
          rm -rf /data/draft # What an interrupted run has left.
          /usr/lib/postgresql/*/bin/initdb --auth-local=peer --auth-host=reject /data/draft
          mv /data/draft /data/cluster
          EOT
        ]
      }

      volume_mount {
        volume      = "data"
        destination = "/data"
      }
    }

    task "postgres" {
      driver       = "exec"
      kill_timeout = "30s"

      env {
        PGDATA = "/data/cluster"
        PGHOST = "/alloc/tmp" # Where its socket is. Add listen_addresses and a password to serve a network.
      }

      config {
        command = "/bin/sh"
        args    = ["-c", "exec /usr/lib/postgresql/*/bin/postgres -k $PGHOST -c listen_addresses="]
      }

      volume_mount {
        volume      = "data"
        destination = "/data"
      }
    }
  }
}
