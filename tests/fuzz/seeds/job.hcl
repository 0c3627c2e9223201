variable "a" {
  type    = list(number)
  default = [80]
  validation {
    condition     = length(var.a) > 0
    error_message = "Give a port."
  }
}
locals {
  a = { for i, p in var.a : "p${i}" => p * 1.5... if p != 0 }
}
job "web" {
  dynamic "port" {
    for_each = local.a
    labels   = [port.key]
    content { to = port.value[0] }
  }
  data = <<-E
    %{ for p in var.a ~}
    ${attr.cpu.arch}:${p} $${kept}
    %{ endfor ~}
  E
}
