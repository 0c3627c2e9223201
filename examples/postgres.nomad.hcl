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

    task "postgres" {
      driver       = "exec"
      kill_timeout = "30s"

      env {
        PGDATA = "/data/cluster"
        PGHOST = "/alloc/tmp" # Where its socket is. Add listen_addresses and a password to serve a network.
      }

      config {
        command = "/bin/sh"
        args = ["-ec", <<-EOT
          cd /usr/lib/postgresql/*/bin
          test -e $PGDATA/PG_VERSION || ./initdb --auth-local=peer --auth-host=reject
          exec ./postgres -k $PGHOST -c listen_addresses=
          EOT
        ]
      }

      volume_mount {
        volume      = "data"
        destination = "/data"
      }
    }
  }
}
