#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace berth::cli {

enum class Stream { out, err };

struct TerminalSize {
  size_t columns = 80;
  size_t rows = 24;
};

// The process's standard streams and environment. Bytes pass through unchanged and unbuffered.
class Console {
 public:
  virtual ~Console() = default;

  // False once the stream cannot be written to, as when its reader has gone.
  virtual bool write(Stream stream, std::string_view bytes) = 0;

  // Nothing unless the stream is a terminal that understands cursor movement.
  virtual std::optional<TerminalSize> terminal(Stream stream) const = 0;

  // One line of standard input without its line end, or nothing at the end of input.
  virtual std::optional<std::string> read_line() = 0;

  // An environment variable, or "" if it is not set.
  virtual std::string variable(const std::string& name) const = 0;
  // Those whose names start with `prefix`, by the rest of the name.
  virtual std::map<std::string, std::string> variables(std::string_view prefix) const = 0;
};

// The value of BERTH_`name`, or else of NOMAD_`name`.
std::string setting(const Console& console, std::string_view name);

class SystemConsole final : public Console {
 public:
  bool write(Stream stream, std::string_view bytes) override;
  std::optional<TerminalSize> terminal(Stream stream) const override;
  std::optional<std::string> read_line() override;
  std::string variable(const std::string& name) const override;
  std::map<std::string, std::string> variables(std::string_view prefix) const override;

  // Why standard output could not be written, unless its reader simply went away.
  const std::string& output_fault() const { return output_fault_; }

 private:
  std::string output_fault_;
};

}  // namespace berth::cli
