# One machine that is both server and client, and that no other machine can reach.
# The agent reads every .hcl and .json file in /etc/berth.d. Put secrets in one of their own, with mode 0600.
#
#   berth config validate /etc/berth.d && systemctl restart berth
data_dir = "/var/lib/berth"

# Turn on TLS before you listen on a network: see security.md in Berth's manual.
bind_addr = "127.0.0.1"

# Whoever may run jobs can become root here. `berth acl bootstrap` gives the first token, to the first who asks.
acl {
  enabled = true
}

server {
  enabled          = true
  bootstrap_expect = 1
}

client {
  enabled = true
}

# raw_exec runs tasks as root, with no isolation.
plugin "raw_exec" {
  config {
    enabled = false
  }
}
