#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tmpl/session.hpp"

namespace berth::tmpl {

// One call of a function or a method. The arguments have the types that Function::parameters names.
class Call {
 public:
  Call(Session& session, std::string_view name, const Value& self)
      : session_(session), name_(name), self_(self) {}

  // `written` is the template's text that gave the value.
  void add(const Value& argument, std::string_view written);

  Session& session() const { return session_; }
  Heap& heap() const { return session_.heap; }
  std::string_view name() const { return name_; }
  const Value& self() const { return self_; }

  size_t size() const { return arguments_.size(); }
  const Value& operator[](size_t index) const { return arguments_[index]; }
  std::span<const Value> from(size_t first) const { return std::span(arguments_).subspan(first); }
  std::string_view text(size_t index) const { return arguments_[index].as_string(); }
  int64_t integer(size_t index) const { return arguments_[index].as_integer(); }
  // Fails if the argument is no list.
  std::span<const Value> list(size_t index) const;

  // The argument as the template spells it, on one line. Messages show this, since its value may be secret.
  std::string written(size_t index) const;
  // Whether the template spells out the argument's value as a string, which therefore is no secret.
  bool is_literal(size_t index) const;
  // Fails with "parseInt: $port " and then `problem`.
  [[noreturn]] void refuse(size_t index, std::string_view problem, std::string_view hint = "") const;
  [[noreturn]] void refuse_type(size_t index, std::string_view wanted) const;
  // For functions whose last parameter repeats, but not without limit.
  void expect_at_most(size_t count) const;

  Value string(std::string text) const { return heap().string(std::move(text)); }

 private:
  Session& session_;
  std::string_view name_;
  Value self_;
  std::vector<Value> arguments_;
  std::vector<std::string_view> written_;
};

// Null if there is no such function.
const Function* find_function(std::string_view name);
std::string suggest_function(std::string_view unknown);
std::vector<std::string_view> function_names();

// Go's own, which no deny-list reaches.
bool is_builtin(const Function& function);
Failure not_supported(std::string_view name);

// Each of these is the table of one file in functions/ or lookups/.
std::span<const Function> builtin_functions();
std::span<const Function> cluster_functions();
std::span<const Function> consul_functions();
std::span<const Function> dict_functions();
std::span<const Function> encoding_functions();
std::span<const Function> grouping_functions();
std::span<const Function> list_functions();
std::span<const Function> math_functions();
std::span<const Function> path_functions();
std::span<const Function> regex_functions();
std::span<const Function> semver_functions();
std::span<const Function> surrounding_functions();
std::span<const Function> text_functions();
std::span<const Function> time_functions();
std::span<const Function> value_functions();
std::span<const Function> vault_functions();
std::span<const Function> word_functions();

}  // namespace berth::tmpl
