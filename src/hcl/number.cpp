#include "hcl/number.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <boost/multiprecision/cpp_int.hpp>

#include "base/text.hpp"
#include "hcl/limits.hpp"

namespace berth::hcl {

using Integer =
    boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

// mantissa * 2^exponent. Once stored, the mantissa is odd; an infinity's is 1 or -1.
struct Number::Big {
  Integer mantissa;
  int exponent = 0;
  bool infinite = false;
};

namespace {

using Big = Number::Big;
using Decimal = Number::Decimal;

constexpr int full_precision = 512;
constexpr size_t longest_literal = 1500;
constexpr std::string_view digit_symbols = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

int bit_length(const Integer& value) {
  return value == 0 ? 0 : static_cast<int>(msb(abs(value))) + 1;
}

Integer power(unsigned base, int exponent) {
  return pow(Integer(base), static_cast<unsigned>(exponent));
}

// Multiplies by 2^bits, dropping any fraction.
Integer scaled(const Integer& value, int bits) {
  const Integer magnitude = bits >= 0 ? abs(value) << bits : abs(value) >> -bits;
  return value < 0 ? -magnitude : magnitude;
}

Big infinity(int sign) {
  return {sign, 0, true};
}

// To the nearest, with ties to even.
Big rounded(const Big& big, int precision) {
  if (big.mantissa == 0) return {};
  Integer magnitude = abs(big.mantissa);
  const int excess = std::max(0, bit_length(magnitude) - precision);
  if (excess > 0) {
    const bool half = bit_test(magnitude, static_cast<unsigned>(excess - 1));
    const bool more = static_cast<int>(lsb(magnitude)) < excess - 1;
    magnitude >>= excess;
    if (half && (more || bit_test(magnitude, 0))) ++magnitude;
  }
  const int zeros = static_cast<int>(lsb(magnitude));
  magnitude >>= zeros;
  return {big.mantissa < 0 ? -magnitude : magnitude, big.exponent + excess + zeros};
}

// With spare bits, the last of which records a remainder, so that rounding it is correct.
Big quotient(const Big& dividend, const Big& divisor) {
  const int shift =
      std::max(0, full_precision + 2 + bit_length(divisor.mantissa) - bit_length(dividend.mantissa));
  Integer whole;
  Integer remainder;
  divide_qr(abs(dividend.mantissa) << shift, abs(divisor.mantissa), whole, remainder);
  whole = whole * 2 + (remainder == 0 ? 0 : 1);
  return {whole * (dividend.mantissa.sign() * divisor.mantissa.sign()),
          dividend.exponent - divisor.exponent - shift - 1};
}

Big sum(const Big& left, const Big& right) {
  const int exponent = std::min(left.exponent, right.exponent);
  return {scaled(left.mantissa, left.exponent - exponent) + scaled(right.mantissa, right.exponent - exponent),
          exponent};
}

void drop_final_zeros(std::string& digits) {
  digits.erase(digits.find_last_not_of('0') + 1);
}

Decimal decimal_of(const Integer& mantissa, int exponent) {
  if (mantissa == 0) return {};
  const Integer whole = exponent >= 0 ? abs(mantissa) << exponent : abs(mantissa) * power(5, -exponent);
  Decimal decimal{whole.str()};
  decimal.point = static_cast<int>(decimal.digits.size()) + std::min(exponent, 0);
  drop_final_zeros(decimal.digits);
  return decimal;
}

void cut(Decimal& decimal, size_t count, bool upwards) {
  std::string& digits = decimal.digits;
  if (count >= digits.size()) return;
  digits.resize(count);
  if (!upwards) return drop_final_zeros(digits);
  digits.erase(digits.find_last_not_of('9') + 1);
  if (digits.empty()) {
    digits = "1";
    ++decimal.point;
  } else {
    ++digits.back();
  }
}

char digit_at(const Decimal& decimal, int64_t index) {
  const bool inside = index >= 0 && static_cast<size_t>(index) < decimal.digits.size();
  return inside ? decimal.digits[static_cast<size_t>(index)] : '0';
}

std::optional<Integer> parse_digits(std::string_view text, int base) {
  if (text.empty() || text.size() > longest_literal) return std::nullopt;
  const std::string symbols = base <= 36 ? to_lower(text) : std::string(text);
  Integer value;
  for (const char symbol : symbols) {
    const size_t digit = digit_symbols.find(symbol);
    if (digit >= static_cast<size_t>(base)) return std::nullopt;
    value *= base;
    value += digit;
  }
  return value;
}

int take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative ? -1 : 1;
}

std::optional<Number> if_ok(Result<Number> number) {
  return number ? std::optional(*std::move(number)) : std::nullopt;
}

}  // namespace

Result<Number> Number::from_big(Big big, int precision) {
  Number number;
  number.precision_ = precision;
  if (!big.infinite) {
    big = rounded(big, precision);
    const int magnitude = bit_length(big.mantissa) + big.exponent;
    if (std::abs(magnitude) > max_number_exponent) return invalid("the number is out of range");
    if (big.exponent >= 0 && magnitude <= std::min(63, precision)) {
      number.whole_ = scaled(big.mantissa, big.exponent).convert_to<int64_t>();
      return number;
    }
  }
  number.big_ = std::make_shared<const Big>(std::move(big));
  return number;
}

Number::Big Number::to_big() const {
  return big_ ? *big_ : Big{whole_};
}

std::optional<Number> Number::parse(std::string_view text) {
  if (text.size() > longest_literal) return std::nullopt;
  if (const std::optional<int64_t> whole = parse_integer(text)) {
    Number number(*whole);
    number.precision_ = full_precision;
    return number;
  }
  const int sign = take_sign(text);
  if (text == "Inf" || text == "inf") return if_ok(from_big(infinity(sign), full_precision));

  const size_t marker = text.find_first_of("eE");
  const std::optional<int64_t> written_exponent =
      marker == std::string_view::npos ? 0 : parse_integer(text.substr(marker + 1));
  constexpr int64_t farthest = 2 * longest_literal;
  if (!written_exponent || *written_exponent < -farthest || *written_exponent > farthest) return std::nullopt;
  int exponent = static_cast<int>(*written_exponent);
  std::string digits(text.substr(0, marker));
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<int>(digits.size() - point);
  }
  const std::optional<Integer> mantissa = parse_digits(digits, 10);
  if (!mantissa) return std::nullopt;
  const Big whole{*mantissa * sign, exponent};
  const Integer fives = power(5, std::abs(exponent));
  return if_ok(from_big(exponent >= 0 ? Big{whole.mantissa * fives, exponent} : quotient(whole, {fives}),
                        full_precision));
}

std::optional<Number> Number::parse_whole(std::string_view text, int base) {
  const int sign = take_sign(text);
  const std::optional<Integer> magnitude = parse_digits(text, base);
  if (!magnitude) return std::nullopt;
  return if_ok(from_big({*magnitude * sign}, std::max(64, bit_length(*magnitude))));
}

std::optional<Number> Number::from_double(double value) {
  constexpr int precision = std::numeric_limits<double>::digits;
  if (std::isnan(value)) return std::nullopt;
  if (std::isinf(value)) return if_ok(from_big(infinity(value < 0 ? -1 : 1), precision));
  int exponent = 0;
  const auto mantissa = static_cast<int64_t>(std::ldexp(std::frexp(value, &exponent), precision));
  return if_ok(from_big({mantissa, exponent - precision}, precision));
}

bool Number::is_whole() const {
  return !big_ || (!big_->infinite && big_->exponent >= 0);
}

bool Number::is_infinite() const {
  return big_ && big_->infinite;
}

int Number::sign() const {
  if (big_) return big_->mantissa.sign();
  return static_cast<int>(whole_ > 0) - static_cast<int>(whole_ < 0);
}

std::optional<int64_t> Number::to_int64() const {
  if (!big_) return whole_;
  if (!is_whole()) return std::nullopt;
  const Integer whole = scaled(big_->mantissa, big_->exponent);
  if (whole < INT64_MIN || whole > INT64_MAX) return std::nullopt;
  return whole.convert_to<int64_t>();
}

std::optional<uint64_t> Number::to_uint64() const {
  if (!is_whole() || sign() < 0) return std::nullopt;
  if (!big_) return static_cast<uint64_t>(whole_);
  const Integer whole = scaled(big_->mantissa, big_->exponent);
  if (whole > UINT64_MAX) return std::nullopt;
  return whole.convert_to<uint64_t>();
}

double Number::to_double() const {
  if (!big_) return static_cast<double>(whole_);
  if (big_->infinite) return sign() * std::numeric_limits<double>::infinity();
  const Big near = rounded(*big_, std::numeric_limits<double>::digits);
  return std::ldexp(static_cast<double>(near.mantissa.convert_to<int64_t>()), near.exponent);
}

void Number::Decimal::round(int count) {
  if (count < 0) return digits.clear();
  const auto kept = static_cast<size_t>(count);
  if (kept >= digits.size()) return;
  const bool tie = digits[kept] == '5' && kept + 1 == digits.size();
  cut(*this, kept, tie ? (digit_at(*this, count - 1) - '0') % 2 == 1 : digits[kept] >= '5');
}

std::string Number::Decimal::fixed(size_t decimals) const {
  std::string text = point > 0 && !digits.empty() ? "" : "0";
  for (int index = 0; index < point && !digits.empty(); ++index) {
    text += digit_at(*this, index);
  }
  if (decimals > 0) text += '.';
  for (size_t index = 0; index < decimals; ++index) {
    text += digit_at(*this, point + static_cast<int64_t>(index));
  }
  return text;
}

Decimal Number::exact_decimal() const {
  const Big big = to_big();
  return decimal_of(big.mantissa, big.exponent);
}

// Keeps digits until the result lies strictly nearer to this number than to either neighbour.
Decimal Number::shortest_decimal() const {
  Decimal exact = exact_decimal();
  if (!big_) return exact;
  const int shift = precision_ + 1 - bit_length(big_->mantissa);
  const Integer doubled = abs(big_->mantissa) << shift;
  const Decimal below = decimal_of(doubled - 1, big_->exponent - shift);
  const Decimal above = decimal_of(doubled + 1, big_->exponent - shift);
  const bool ends_count = !bit_test(doubled, 1);  // A tie reads back as the even mantissa.
  for (size_t count = 1; count <= exact.digits.size(); ++count) {
    const char digit = exact.digits[count - 1];
    const char low = digit_at(below, static_cast<int64_t>(count) - 1);
    const char high = digit_at(above, static_cast<int64_t>(count) - 1);
    const bool may_lower = low != digit || (ends_count && count == below.digits.size());
    const bool may_raise = high != digit && (ends_count || digit + 1 < high || count < above.digits.size());
    if (!may_lower && !may_raise) continue;
    may_lower&& may_raise ? exact.round(static_cast<int>(count)) : cut(exact, count, may_raise);
    break;
  }
  return exact;
}

std::string Number::to_string() const {
  if (!big_) return std::to_string(whole_);
  if (big_->infinite) return sign() < 0 ? "-Inf" : "+Inf";
  const Decimal decimal = shortest_decimal();
  const int decimals = std::max(0, static_cast<int>(decimal.digits.size()) - decimal.point);
  return (sign() < 0 ? "-" : "") + decimal.fixed(static_cast<size_t>(decimals));
}

std::string Number::whole_digits(int base) const {
  const Big big = to_big();
  Integer rest = abs(scaled(big.mantissa, big.exponent));
  std::string digits;
  do {
    digits += digit_symbols[integer_modulus(rest, static_cast<unsigned>(base))];
    rest /= base;
  } while (rest != 0);
  std::ranges::reverse(digits);
  return digits;
}

Number Number::negated() const {
  if (!big_ && whole_ != INT64_MIN) {
    Number opposite = *this;
    opposite.whole_ = -whole_;
    return opposite;
  }
  Big big = to_big();
  big.mantissa = -big.mantissa;
  return *from_big(std::move(big), precision_);
}

Number Number::floor() const {
  if (is_whole() || is_infinite()) return *this;
  return *from_big({scaled(big_->mantissa, big_->exponent) - (sign() < 0 ? 1 : 0)}, precision_);
}

Number Number::ceil() const {
  return negated().floor().negated();
}

Result<Number> Number::plus(const Number& other) const {
  const int precision = std::max(precision_, other.precision_);
  Number result;
  result.precision_ = precision;
  if (!big_ && !other.big_ && precision >= 64 &&
      !__builtin_add_overflow(whole_, other.whole_, &result.whole_)) {
    return result;
  }
  if (is_infinite() && other.is_infinite() && sign() != other.sign()) {
    return invalid("infinity minus infinity is undefined");
  }
  if (is_infinite()) return *this;
  if (other.is_infinite()) return other;
  return from_big(sum(to_big(), other.to_big()), precision);
}

Result<Number> Number::minus(const Number& other) const {
  return plus(other.negated());
}

// A product is kept exactly if it fits the full precision, whatever its operands have.
Result<Number> Number::times(const Number& other) const {
  const int precision = std::max(precision_, other.precision_);
  if (is_infinite() || other.is_infinite()) {
    if (sign() * other.sign() == 0) return invalid("zero times infinity is undefined");
    return from_big(infinity(sign() * other.sign()), precision);
  }
  const Big left = to_big();
  const Big right = other.to_big();
  const Big product =
      rounded({left.mantissa * right.mantissa, left.exponent + right.exponent}, full_precision);
  return from_big(product, std::max(precision, bit_length(product.mantissa)));
}

Result<Number> Number::divided_by(const Number& other) const {
  const int precision = std::max(precision_, other.precision_);
  if (sign() == 0 && other.sign() == 0) return invalid("zero divided by zero is undefined");
  if (is_infinite() && other.is_infinite()) return invalid("infinity divided by infinity is undefined");
  if (other.is_infinite()) return from_big({}, precision);
  if (is_infinite() || other.sign() == 0) {
    return from_big(infinity(other.sign() < 0 ? -sign() : sign()), precision);
  }
  return from_big(quotient(to_big(), other.to_big()), precision);
}

Result<Number> Number::modulo(const Number& other) const {
  if (is_infinite() || other.is_infinite()) return invalid("a remainder is undefined for infinity");
  if (other.sign() == 0) return *this;
  Result<Number> ratio = divided_by(other);
  if (!ratio) return ratio;
  Result<Number> multiple = other.times(ratio->sign() < 0 ? ratio->ceil() : ratio->floor());
  if (!multiple) return multiple;
  const Result<Number> kept = from_big(multiple->to_big(), std::max(precision_, other.precision_));
  return kept ? minus(*kept) : kept;
}

std::strong_ordering Number::operator<=>(const Number& other) const {
  if (!big_ && !other.big_) return whole_ <=> other.whole_;
  if (is_infinite() || other.is_infinite()) {
    return (is_infinite() ? sign() : 0) <=> (other.is_infinite() ? other.sign() : 0);
  }
  Big subtrahend = other.to_big();
  subtrahend.mantissa = -subtrahend.mantissa;
  return sum(to_big(), subtrahend).mantissa.sign() <=> 0;
}

}  // namespace berth::hcl
