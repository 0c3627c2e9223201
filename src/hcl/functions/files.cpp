#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/core.h>
#include <fnmatch.h>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "hcl/function.hpp"

namespace berth::hcl {
namespace {

constexpr uint64_t work_per_system_call = 16;

// With no empty, "." or needless ".." parts, judged by the text alone.
std::string clean_path(std::string_view path) {
  const bool absolute = path.starts_with('/');
  std::vector<std::string_view> kept;
  for (const std::string_view part : split(path, '/')) {
    if (part == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (!part.empty() && part != "." && !(part == ".." && absolute)) {
      kept.push_back(part);
    }
  }
  if (absolute) return "/" + join(kept, "/");
  return kept.empty() ? "." : join(kept, "/");
}

std::string path_argument(const Call& call, size_t index) {
  constexpr size_t longest_path = 4096;
  std::string path = call.text(index);
  if (path.size() > longest_path || path.find('\0') != std::string::npos) {
    throw CallError{fmt::format("{} is not a valid path", quote(path)), index};
  }
  return path;
}

std::string expanded_path(Call& call) {
  std::string path = path_argument(call, 0);
  call.spend(work_per_system_call);
  if (!path.starts_with('~')) return path;
  if (path != "~" && !path.starts_with("~/"))
    throw CallError{"only your own home directory can be written with \"~\"", 0};
  return clean_path(Call::take(call.environment().home_directory()) + path.substr(1));
}

std::string read(Call& call) {
  return Call::take(call.environment().read_file(clean_path(expanded_path(call)), max_value_bytes), 0);
}

Value file_text(Call& call) {
  std::string text = read(call);
  call.reserve(text.size());
  if (!is_valid_utf8(text)) throw CallError{"the file is not UTF-8 text; filebase64() reads any file", 0};
  return Value::string(std::move(text));
}

Value file_exists(Call& call) {
  const FileKind kind = Call::take(call.environment().file_kind(clean_path(expanded_path(call))), 0);
  if (kind != FileKind::missing && kind != FileKind::regular)
    throw CallError{"it exists, but is not a regular file", 0};
  return Value::boolean(kind == FileKind::regular);
}

Value absolute_path(Call& call) {
  const std::string path = path_argument(call, 0);
  if (path.starts_with('/')) return Value::string(clean_path(path));
  return Value::string(clean_path(Call::take(call.environment().working_directory()) + "/" + path));
}

Value base_name(Call& call) {
  std::string path = path_argument(call, 0);
  if (path.empty()) return Value::string(".");
  path.erase(path.find_last_not_of('/') + 1);
  return Value::string(path.empty() ? "/" : path.substr(path.rfind('/') + 1));
}

Value directory_name(Call& call) {
  const std::string path = path_argument(call, 0);
  return Value::string(clean_path(path.substr(0, path.rfind('/') + 1)));
}

// Every pattern that the {a,b} groups in `pattern` stand for.
std::vector<std::string> expand_braces(Call& call, const std::string& pattern) {
  std::vector<std::string> done;
  std::vector<std::string> waiting{pattern};
  while (!waiting.empty()) {
    const std::string next = std::move(waiting.back());
    waiting.pop_back();
    const size_t closing = next.find('}');
    const size_t opening = closing == std::string::npos ? closing : next.rfind('{', closing);
    if (opening == std::string::npos) {
      done.push_back(next);
      continue;
    }
    for (const std::string_view choice :
         split(std::string_view(next).substr(opening + 1, closing - opening - 1), ',')) {
      call.spend(next.size());
      waiting.push_back(next.substr(0, opening).append(choice).append(next, closing + 1));
    }
  }
  return done;
}

// As in Nomad, only "^" negates a class; fnmatch() would take "!" for that too.
bool name_matches(std::string_view pattern, const std::string& name) {
  return fnmatch(replace_all(pattern, "[!", "[\\!").c_str(), name.c_str(), 0) == 0;
}

// The path from `root` to `file`, judged by the text alone. Both are clean.
std::string relative_path(const std::string& root, const std::string& file) {
  return std::filesystem::path(file).lexically_relative(root).string();
}

class FileFinder {
 public:
  FileFinder(Call& call, std::string root) : call_(call), root_(std::move(root)) {}

  // `path` is relative to the root, and has matched the parts of the pattern before `parts`.
  void find(const std::string& path, std::span<const std::string_view> parts, int depth) {
    call_.spend(work_per_system_call);
    if (depth > max_nesting)
      throw CallError{fmt::format("the search goes deeper than the limit of {} levels", max_nesting)};
    const std::string full = clean_path(root_ + "/" + path);
    const Result<FileKind> kind = call_.environment().file_kind(full);
    if (!kind && kind.error().kind == ErrorKind::forbidden) throw CallError{kind.error().message};
    if (!kind) return;
    if (parts.empty() && *kind == FileKind::regular)
      found_.push_back(Value::string(relative_path(root_, full)));
    if (parts.empty() || *kind != FileKind::directory) return;

    const std::string part(parts.front());
    if (part.find_first_of("*?[\\") == std::string::npos)
      return find(path + "/" + part, parts.subspan(1), depth + 1);
    const bool any_depth = part == "**";
    if (any_depth) find(path, parts.subspan(1), depth + 1);
    for (const std::string& name : Call::take(call_.environment().list_directory(full))) {
      call_.spend(1);
      const std::string child = fmt::format("{}/{}", path, name);
      if (any_depth) find(child, parts, depth + 1);
      const bool matches = any_depth ? parts.size() == 1 : name_matches(part, name);
      if (matches) find(child, parts.subspan(1), depth + 1);
    }
  }

  Value result() { return Value::set(Type::string(), std::move(found_)); }

 private:
  Call& call_;
  std::string root_;
  Value::Items found_;
};

Value file_set(Call& call) {
  FileFinder finder(call, clean_path(expanded_path(call)));
  for (const std::string& pattern : expand_braces(call, path_argument(call, 1))) {
    const std::string clean = clean_path("./" + pattern);
    finder.find(".", split(clean, '/'), 0);
  }
  return finder.result();
}

constexpr std::array file_table{
    Function{"abspath", 1, 1, absolute_path},
    Function{"basename", 1, 1, base_name},
    Function{"dirname", 1, 1, directory_name},
    Function{"file", 1, 1, file_text},
    Function{"filebase64", 1, 1, [](Call& call) { return Value::string(base64_encode(read(call))); }},
    Function{"fileexists", 1, 1, file_exists},
    Function{"fileset", 2, 2, file_set},
    Function{"pathexpand", 1, 1, [](Call& call) { return Value::string(expanded_path(call)); }},
};

}  // namespace

std::span<const Function> file_functions() {
  return file_table;
}

}  // namespace berth::hcl
