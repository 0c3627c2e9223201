#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "cli/api.hpp"
#include "model/variable.hpp"

// A variable as a command line and its files describe it. No error quotes a value.
namespace berth::cli {

// Reads a file, or standard input for "-".
using ReadSource = std::function<Result<std::string>(const std::string& path)>;
Result<std::string> read_variable_source(const std::string& path);

// `format` is "hcl" or "json". If it is empty, the file's name or content tells.
Result<Variable> parse_variable_spec(const std::string& name, std::string_view bytes,
                                     std::string_view format);

// `words` are a path, a specification (@FILE or -), or both, and then KEY=VALUE pairs.
Result<Variable> variable_from_words(std::span<const std::string> words, std::string_view format,
                                     const ReadSource& read);

// Without the slashes and spaces around it.
std::string clean_variable_path(std::string_view path);
Target variable_target(std::string_view path);

}  // namespace berth::cli
