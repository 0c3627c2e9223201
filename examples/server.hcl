# A cluster's one server: berth agent -config examples/server.hcl
data_dir = "/var/lib/berth/server"

# Whoever can reach this address can run anything on the clients, so keep it on a private network.
bind_addr = "{{ GetPrivateIP }}"

server {
  enabled          = true
  bootstrap_expect = 1
}
