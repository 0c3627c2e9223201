client = {
  "a.b" = 0x10, c.d = "\x41 ${e "f"}" g = [{ h = -1.5e3 }, 010]
}
plugin "raw_exec" { config { enabled = true } }
text = <<-E
  line
  endE
  E
