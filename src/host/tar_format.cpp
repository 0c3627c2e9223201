#include "host/tar_format.hpp"

#include <array>

namespace berth::host::tar {
namespace {

struct Field {
  size_t at;
  size_t width;
};

struct NumberField {
  Field field;
  uint64_t Entry::* member;
};

constexpr Field path_field{0, 100};
constexpr Field checksum_field{148, 8};
constexpr size_t type_at = 156;
constexpr Field link_field{157, 100};
constexpr Field magic_field{257, 8};
constexpr auto number_fields = std::to_array<NumberField>({{{100, 8}, &Entry::mode},
                                                           {{108, 8}, &Entry::uid},
                                                           {{116, 8}, &Entry::gid},
                                                           {{124, 12}, &Entry::size},
                                                           {{136, 12}, &Entry::modified}});
constexpr char binary_marker = '\x80';

void put_text(std::string& block, Field field, std::string_view text) {
  text.copy(&block[field.at], field.width);
}

// In octal where that fits, and otherwise in base 256.
void put_number(std::string& block, Field field, uint64_t number) {
  const std::string octal = fmt::format("{:0{}o}", number, field.width - 1);
  if (octal.size() < field.width) return put_text(block, field, octal);
  block[field.at] = binary_marker;
  for (size_t i = field.width - 1; i > 0; --i, number >>= 8) {
    block[field.at + i] = static_cast<char>(number);
  }
}

std::string_view text_in(std::string_view block, Field field) {
  const std::string_view text = block.substr(field.at, field.width);
  return text.substr(0, text.find('\0'));
}

uint64_t number_in(std::string_view block, Field field) {
  uint64_t number = 0;
  if (block[field.at] == binary_marker) {
    for (const char byte : block.substr(field.at + 1, field.width - 1)) {
      number = number << 8 | static_cast<unsigned char>(byte);
    }
    return number;
  }
  for (const char digit : text_in(block, field)) {
    if (digit >= '0' && digit <= '7') number = number * 8 + static_cast<uint64_t>(digit - '0');
  }
  return number;
}

uint64_t checksum_of(std::string_view block) {
  uint64_t sum = 0;
  for (size_t i = 0; i < block.size(); ++i) {
    const bool is_checksum = i >= checksum_field.at && i < checksum_field.at + checksum_field.width;
    sum += is_checksum ? ' ' : static_cast<unsigned char>(block[i]);
  }
  return sum;
}

std::string header_of(const Entry& entry) {
  std::string block(block_bytes, '\0');
  put_text(block, path_field, entry.path);
  put_text(block, link_field, entry.link);
  put_text(block, magic_field, "ustar  ");
  block[type_at] = static_cast<char>(entry.type);
  for (const auto& [field, member] : number_fields) {
    put_number(block, field, entry.*member);
  }
  put_number(block, checksum_field, checksum_of(block));
  return block;
}

std::string overflow_of(Type type, const std::string& text) {
  if (text.size() <= path_field.width) return "";
  const size_t size = text.size() + 1;
  return header_of({.type = type, .path = "././@LongLink", .size = size}) + text +
         std::string(1 + padding(size), '\0');
}

}  // namespace

std::string encode(const Entry& entry) {
  return overflow_of(Type::long_link, entry.link) + overflow_of(Type::long_path, entry.path) +
         header_of(entry);
}

Result<Entry> decode(std::string_view block) {
  if (number_in(block, checksum_field) != checksum_of(block)) return invalid("the archive is damaged");
  Entry entry{.type = static_cast<Type>(block[type_at]),
              .path = std::string(text_in(block, path_field)),
              .link = std::string(text_in(block, link_field))};
  for (const auto& [field, member] : number_fields) {
    entry.*member = number_in(block, field);
  }
  return entry;
}

}  // namespace berth::host::tar
