# A machine that runs work: berth agent -config examples/client.hcl
data_dir  = "/var/lib/berth/client"
bind_addr = "{{ GetPrivateIP }}"

client {
  enabled = true
  servers = ["10.0.0.10"] # Your server's address.

  # For constraints, affinities and spread, as ${meta.rack}.
  meta {
    rack = "r1"
  }

  # Kept back for the operating system.
  reserved {
    cpu            = 200
    memory         = 256
    reserved_ports = "22"
  }
}

# raw_exec runs tasks without isolation, so it is off unless asked for.
plugin "raw_exec" {
  config {
    enabled = true
  }
}
