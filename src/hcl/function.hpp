#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hcl/budget.hpp"
#include "hcl/environment.hpp"
#include "hcl/value.hpp"

namespace berth::hcl {

// Thrown by a function and caught where it was called.
struct CallError {
  std::string problem;
  std::optional<size_t> argument;
};

class Call;

inline constexpr size_t many = SIZE_MAX;

struct Function {
  std::string_view name;
  size_t fewest = 0;  // Arguments.
  size_t most = 0;
  Value (*body)(Call&) = nullptr;
  // It only picks from its arguments, so it is not charged for a walk over them.
  bool picks = false;
};

// A function's view of its arguments. Each reader converts, and throws CallError if it cannot.
class Call {
 public:
  Call(std::span<const Value> arguments, Environment& environment, Budget& budget)
      : arguments_(arguments), environment_(environment), budget_(budget) {}

  // Charges for the arguments and the result. A function that may do more work than their sizes
  // suggest, or build a far larger result, calls spend() or reserve() first.
  Value run(const Function& function);

  size_t size() const { return arguments_.size(); }
  const Value& nullable(size_t index) const { return arguments_[index]; }
  const Value& value(size_t index) const;
  Value as(size_t index, const Type& type) const { return take(convert(value(index), type), index); }
  std::string text(size_t index) const { return take(to_text(nullable(index)), index); }
  Number number(size_t index) const { return take(to_number(nullable(index)), index); }
  int64_t integer(size_t index) const { return take(to_integer(nullable(index)), index); }
  int64_t integer(size_t index, int64_t lowest, int64_t highest) const;
  const Value::Items& sequence(size_t index) const;
  const Value::Items& ordered(size_t index) const;  // A list or a tuple, but not a set.
  const Value::Members& mapping(size_t index) const;
  std::vector<std::string> texts(size_t index) const;

  Environment& environment() { return environment_; }
  void spend(uint64_t work) { require(budget_.spend(work)); }
  void reserve(uint64_t bytes) { require(budget_.spend_bytes(bytes)); }
  void admit(const Value& value) { require(budget_.admit(value)); }
  // Appends to a result whose final size is not known in advance.
  void append(std::string& result, std::string_view piece);

  template <class T>
  static T take(Result<T> result, std::optional<size_t> argument = {}) {
    if (!result) throw CallError{result.error().message, argument};
    return *std::move(result);
  }

 private:
  static void require(const Status& status);

  std::span<const Value> arguments_;
  Environment& environment_;
  Budget& budget_;
};

Value list_of_strings(const std::vector<std::string>& texts);

// Null if there is none of that name.
const Function* find_function(std::string_view name);
std::vector<std::string_view> function_names();

// Constant tables, so that they cost nothing at start-up.
std::span<const Function> collection_functions();
std::span<const Function> crypto_functions();
std::span<const Function> encoding_functions();
std::span<const Function> file_functions();
std::span<const Function> format_functions();
std::span<const Function> network_functions();
std::span<const Function> number_functions();
std::span<const Function> regex_functions();
std::span<const Function> string_functions();
std::span<const Function> time_functions();

Value yaml_decode(Call& call);
Value yaml_encode(Call& call);

}  // namespace berth::hcl
