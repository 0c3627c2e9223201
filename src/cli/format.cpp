#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/local_files.hpp"
#include "cli/output.hpp"
#include "hcl/formatter.hpp"

namespace berth::cli {
namespace {

bool has_hcl_extension(const std::string& path) {
  return path.ends_with(".nomad") || path.ends_with(".hcl");
}

// One run of `berth fmt`. It goes on after a fault, so that one broken file does not hide the rest.
class FormatRun {
 public:
  FormatRun(const Arguments& arguments, Console& console)
      : console_(console),
        output_(console, arguments),
        checks_(arguments.on("check")),
        lists_(arguments.on("list", true)),
        writes_(arguments.on("write", true) && !checks_),
        recurses_(arguments.on("recursive")) {}

  void visit(const std::string& path) {
    std::error_code ignored;
    if (path != "-" && std::filesystem::is_directory(path, ignored)) return visit_directory(path);
    if (path != "-" && !has_hcl_extension(path) && std::filesystem::exists(path, ignored))
      return note(invalid("{} is left alone, since its name ends in neither .nomad nor .hcl", quote(path)));
    note(format_input(path));
  }

  int exit_code() const { return failed_ ? exit_failure : exit_success; }

 private:
  void note(const Status& outcome) {
    if (outcome) return;
    output_.complain(outcome.error());
    failed_ = true;
  }

  void visit_directory(const std::filesystem::path& directory) {
    Result<std::vector<std::string>> names = LocalEnvironment({}, "").list_directory(directory);
    if (!names) return note(names.error());
    std::ranges::sort(*names);
    for (const std::string& name : *names) {
      const std::filesystem::path path = directory == "." ? std::filesystem::path(name) : directory / name;
      std::error_code ignored;
      if (!std::filesystem::is_directory(path, ignored)) {
        if (has_hcl_extension(name)) note(format_input(path));
      } else if (recurses_ && !std::filesystem::is_symlink(path, ignored)) {
        visit_directory(path);
      }
    }
  }

  Status format_input(const std::string& path) {
    const Result<InputFile> input = read_input(path);
    if (!input) return input.error();
    Diagnostics diagnostics;
    const std::optional<std::string> formatted = hcl::format_file(input->name, input->bytes, diagnostics);
    if (!formatted) return invalid("{}", render(diagnostics));

    const bool differs = *formatted != input->bytes;
    failed_ = failed_ || (checks_ && differs);
    if (path == "-" || (!lists_ && !writes_)) {
      console_.write(Stream::out, console_.terminal(Stream::out) ? printable(*formatted) : *formatted);
      return {};
    }
    if (differs && lists_) output_.say(path);
    return differs && writes_ ? replace_local_file(path, *formatted) : Status();
  }

  Console& console_;
  Output output_;
  bool checks_;
  bool lists_;
  bool writes_;
  bool recurses_;
  bool failed_ = false;
};

Result<int> format_files(const Arguments& arguments, Console& console) {
  FormatRun run(arguments, console);
  if (arguments.positional().empty()) run.visit(".");
  for (const std::string& path : arguments.positional()) {
    run.visit(path);
  }
  return run.exit_code();
}

}  // namespace

std::vector<Command> format_commands() {
  return {{.name = "fmt",
           .operands = "[path...]",
           .max_operands = any_number,
           .summary = "Lay out HCL files in the usual way",
           .description =
               "Rewrites the .nomad and .hcl files that are named, or are in a named directory, or "
               "else in the working directory. Only indentation and spacing change. A path of - "
               "formats standard input to standard output.",
           .flags = {{"check", "", "Write nothing, and exit with 1 if a file is not formatted."},
                     {"list", "", "Print the names of the files that differ. On unless =false."},
                     {"recursive", "", "Go into subdirectories too."},
                     {"write", "",
                      "Rewrite the files. On unless =false. With -list=false too, they are printed."}},
           .examples = {"berth fmt", "berth fmt -check -recursive jobs"},
           .action = format_files}};
}

}  // namespace berth::cli
