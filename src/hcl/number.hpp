#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace berth::hcl {

// A binary floating-point number with up to 512 bits of mantissa, as in Nomad: whole numbers are
// exact far beyond 64 bits, and 0.1 + 0.2 prints as 0.3. May be infinite, never NaN.
class Number {
 public:
  Number() = default;
  explicit Number(int64_t whole) : whole_(whole) {}

  // Decimal, with an optional sign, fraction and exponent. Nothing if malformed or out of range.
  static std::optional<Number> parse(std::string_view text);
  // A whole number in a base from 2 to 62.
  static std::optional<Number> parse_whole(std::string_view text, int base);
  // Nothing for NaN.
  static std::optional<Number> from_double(double value);

  bool is_whole() const;
  bool is_infinite() const;
  int sign() const;
  // Whether arithmetic on it is as cheap as on a machine word.
  bool is_small() const { return !big_; }

  // Nothing unless it is whole and fits.
  std::optional<int64_t> to_int64() const;
  std::optional<uint64_t> to_uint64() const;
  double to_double() const;

  // The shortest decimal that reads back as this number, with no exponent.
  std::string to_string() const;
  // The digits of the whole part's magnitude, in base 2, 8, 10 or 16.
  std::string whole_digits(int base) const;

  // The magnitude is 0.digits * 10^point. No zeros at either end, so zero has no digits.
  struct Decimal {
    std::string digits;
    int point = 0;

    // To `count` digits, with ties to even.
    void round(int count);
    // With exactly this many decimals, and no exponent.
    std::string fixed(size_t decimals) const;
  };
  Decimal exact_decimal() const;
  Decimal shortest_decimal() const;

  Number negated() const;
  Number floor() const;
  Number ceil() const;

  // These fail when the result is undefined or out of range.
  Result<Number> plus(const Number& other) const;
  Result<Number> minus(const Number& other) const;
  Result<Number> times(const Number& other) const;
  Result<Number> divided_by(const Number& other) const;
  Result<Number> modulo(const Number& other) const;

  std::strong_ordering operator<=>(const Number& other) const;
  bool operator==(const Number& other) const { return (*this <=> other) == 0; }

  struct Big;

 private:
  // Rounds to `precision` bits.
  static Result<Number> from_big(Big big, int precision);
  Big to_big() const;

  int64_t whole_ = 0;
  std::shared_ptr<const Big> big_;  // If set, it is the value.
  int precision_ = 64;              // In bits. A result has the greater of its operands'.
};

}  // namespace berth::hcl
