# Work that finishes, shared out between allocations by their index.
#
#   berth job run -var 'words=["port", "starboard"]' examples/batch.nomad.hcl
variable "words" {
  description = "One allocation is run for each."
  type        = list(string)
  default     = ["anchor", "berth", "capstan"]

  validation {
    condition     = length(var.words) > 0
    error_message = "Give at least one word."
  }
}

job "batch" {
  type = "batch"

  group "shout" {
    count = length(var.words)

    task "shout" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = concat(["-c", "shift $NOMAD_ALLOC_INDEX; echo \"$1\" | tr a-z A-Z", "sh"], var.words)
      }

      resources {
        cpu    = 20
        memory = 16
      }
    }
  }
}
