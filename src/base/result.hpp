#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include <fmt/core.h>

#include "base/assert.hpp"

namespace berth {

// Whose fault it is and whether a retry may help. The API maps each to an HTTP status.
enum class ErrorKind { invalid, forbidden, not_found, conflict, too_large, unavailable, internal };

struct Error {
  ErrorKind kind = ErrorKind::internal;
  std::string message;  // For the user: lower case, names the cause, no final full stop.

  // The same error as "context: message".
  Error within(std::string_view context) const { return {kind, fmt::format("{}: {}", context, message)}; }
  bool operator==(const Error&) const = default;
};

template <class... Args>
Error make_error(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  return {kind, fmt::format(format, std::forward<Args>(args)...)};
}

template <class... Args>
Error invalid(fmt::format_string<Args...> format, Args&&... args) {
  return make_error(ErrorKind::invalid, format, std::forward<Args>(args)...);
}

template <class... Args>
Error not_found(fmt::format_string<Args...> format, Args&&... args) {
  return make_error(ErrorKind::not_found, format, std::forward<Args>(args)...);
}

// Something failed that the caller could not have prevented.
template <class... Args>
Error failure(fmt::format_string<Args...> format, Args&&... args) {
  return make_error(ErrorKind::internal, format, std::forward<Args>(args)...);
}

// A value or the reason why there is none. Reading the wrong side is a bug.
template <class T>
class [[nodiscard]] Result {
 public:
  template <class U = T>
    requires(std::is_convertible_v<U &&, T> && !std::is_same_v<std::remove_cvref_t<U>, Error> &&
             !std::is_same_v<std::remove_cvref_t<U>, Result>)
  Result(U&& value) : content_(std::in_place_index<0>, std::forward<U>(value)) {}
  Result(Error error) : content_(std::in_place_index<1>, std::move(error)) {}

  bool ok() const { return content_.index() == 0; }
  explicit operator bool() const { return ok(); }

  T* operator->() {
    BERTH_ASSERT(ok());
    return std::get_if<0>(&content_);
  }
  const T* operator->() const {
    BERTH_ASSERT(ok());
    return std::get_if<0>(&content_);
  }
  T& operator*() & { return *operator->(); }
  const T& operator*() const& { return *operator->(); }
  T&& operator*() && { return std::move(*operator->()); }

  const Error& error() const {
    BERTH_ASSERT(!ok());
    return *std::get_if<1>(&content_);
  }

 private:
  std::variant<T, Error> content_;
};

// Success or an error. `return {};` is success.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Error error) : error_(std::move(error)) {}

  bool ok() const { return !error_; }
  explicit operator bool() const { return ok(); }

  const Error& error() const {
    BERTH_ASSERT(!ok());
    return *error_;
  }

 private:
  std::optional<Error> error_;
};

}  // namespace berth
