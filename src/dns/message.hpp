#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

// The wire format of RFC 1035, as far as a server that only answers needs it.
namespace berth::dns {

// Labels from left to right, without the root's empty one.
using Name = std::vector<std::string>;

// As in "db.example.com", with or without a final dot. Only letters, digits, dashes and underscores.
Result<Name> parse_name(std::string_view text);
bool is_plain_label(std::string_view label);

// A query may hold any other number.
enum class Type : uint16_t {
  a = 1,
  cname = 5,
  soa = 6,
  aaaa = 28,
  srv = 33,
  opt = 41,
  ixfr = 251,
  axfr = 252,
  any = 255,
};

enum class Code : uint8_t {
  no_error = 0,
  format_error = 1,
  server_failure = 2,
  no_such_name = 3,
  not_implemented = 4,
  refused = 5,
  bad_version = 16,
};

enum class Transport : uint8_t { udp, tcp };

inline constexpr uint16_t internet_class = 1;
inline constexpr uint16_t any_class = 255;
// The most that crosses any network without fragments.
inline constexpr uint16_t largest_datagram = 1232;

struct Question {
  Name name;  // In the asker's own case, which the reply must repeat.
  Type type = Type::a;
  uint16_t class_ = internet_class;
};

struct Query {
  uint16_t id = 0;
  uint16_t flags = 0;
  std::optional<Question> question;  // Always there unless `fault` is set.
  std::optional<uint16_t> edns_size;
  std::optional<Code> fault;  // Why it cannot be answered.
};

// Nothing for what deserves no reply: less than a header, or a message that is a reply itself.
std::optional<Query> read_query(std::string_view message);

struct Record {
  Name name;
  Type type = Type::a;
  uint32_t ttl = 0;
  // Its data is `before`, then each of `names`, then `after`.
  std::string before;
  std::vector<Name> names;
  std::string after;
};

// `address` is 4 or 16 bytes.
Record address_record(Name name, uint32_t ttl, std::string address);
Record alias_record(Name name, uint32_t ttl, Name target);
Record service_record(Name name, uint32_t ttl, uint16_t port, Name target);
// `ttl` is also how long a resolver may remember that something does not exist.
Record authority_record(const Name& zone, uint32_t ttl);

struct Reply {
  Code code = Code::no_error;
  std::vector<Record> answers;
  std::vector<Record> authority;
  std::vector<Record> additional;
};

// Leaves out the records that do not fit. Over UDP it says so, unless they are additional ones.
std::string write_reply(const Query& query, const Reply& reply, Transport transport);

}  // namespace berth::dns
