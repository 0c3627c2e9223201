#include "dns/message.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "base/text.hpp"

namespace berth::dns {
namespace {

constexpr size_t header_bytes = 12;
constexpr size_t opt_record_bytes = 11;
constexpr size_t longest_label = 63;
constexpr size_t longest_name = 255;  // On the wire.
constexpr size_t plain_datagram = 512;
constexpr size_t largest_message = 65535;

constexpr uint16_t is_reply = 0x8000;
constexpr uint16_t opcode_mask = 0x7800;
constexpr uint16_t is_authoritative = 0x0400;
constexpr uint16_t is_truncated = 0x0200;
constexpr uint16_t wants_recursion = 0x0100;

constexpr uint8_t pointer_mark = 0xc0;
constexpr size_t farthest_pointer = 0x3fff;

std::string two_bytes(size_t number) {
  return {static_cast<char>(number >> 8), static_cast<char>(number)};
}

std::string four_bytes(uint32_t number) {
  return two_bytes(number >> 16) + two_bytes(number);
}

// After a fault it gives zeros, so that a caller need only ask once, at the end.
class Reader {
 public:
  explicit Reader(std::string_view message) : rest_(message) {}

  bool ok() const { return ok_; }

  std::string_view bytes(size_t count) {
    ok_ = ok_ && count <= rest_.size();
    if (!ok_) return {};
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  uint8_t byte() {
    const std::string_view one = bytes(1);
    return one.empty() ? 0 : static_cast<uint8_t>(one.front());
  }

  uint16_t number() {
    const uint16_t high = byte();
    return static_cast<uint16_t>(high << 8 | byte());
  }

  // Nothing if it ends in a pointer. No name that matters in a query has one, so none is ever followed.
  std::optional<Name> name() {
    Name labels;
    size_t total = 1;
    for (uint8_t length = byte(); length != 0; length = byte()) {
      if (length >= pointer_mark) {
        byte();
        return std::nullopt;
      }
      total += length + 1;
      ok_ = ok_ && length <= longest_label && total <= longest_name;
      labels.emplace_back(bytes(length));
    }
    return labels;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

// Passes over the records after the question, and notes the one that stands for EDNS.
std::optional<Code> read_records(Reader& in, int count, Query& query) {
  std::optional<Code> fault;
  for (; count > 0 && in.ok(); --count) {
    const std::optional<Name> owner = in.name();
    const auto type = static_cast<Type>(in.number());
    const uint16_t class_or_size = in.number();
    const auto version = static_cast<uint8_t>(in.number());
    in.number();
    in.bytes(in.number());
    if (type != Type::opt) continue;
    if (query.edns_size || owner != Name()) return Code::format_error;
    query.edns_size = class_or_size;
    if (version != 0) fault = Code::bad_version;
  }
  return in.ok() ? fault : Code::format_error;
}

class Writer {
 public:
  explicit Writer(size_t room) : room_(room), text_(header_bytes, '\0') {}

  void add(const Question& question) {
    add_name(question.name, true);
    text_ += two_bytes(static_cast<uint16_t>(question.type)) + two_bytes(question.class_);
  }

  // Returns how many fit. After the first that does not, none of any section does.
  size_t add(const std::vector<Record>& records) {
    size_t count = 0;
    while (count < records.size() && add(records[count])) {
      ++count;
    }
    return count;
  }

  bool is_full() const { return is_full_; }
  std::string with_header(const std::string& header) && {
    return std::move(text_.replace(0, header_bytes, header));
  }

 private:
  bool add(const Record& record) {
    if (is_full_) return false;
    const size_t start = text_.size();
    add_name(record.name, true);
    text_ +=
        two_bytes(static_cast<uint16_t>(record.type)) + two_bytes(internet_class) + four_bytes(record.ttl);
    const size_t length_at = text_.size();
    text_ += two_bytes(0) + record.before;
    for (const Name& name : record.names) {
      add_name(name, record.type != Type::srv);  // RFC 2782 forbids a pointer in a target.
    }
    text_ += record.after;
    text_.replace(length_at, 2, two_bytes(text_.size() - length_at - 2));
    is_full_ = text_.size() > room_;
    if (is_full_) text_.resize(start);
    return !is_full_;
  }

  void add_name(const Name& name, bool may_point) {
    for (auto label = name.begin(); label != name.end(); ++label) {
      const size_t earlier = places_.try_emplace(Name(label, name.end()), text_.size()).first->second;
      if (may_point && earlier < text_.size() && earlier <= farthest_pointer) {
        text_ += two_bytes(size_t{pointer_mark} << 8 | earlier);
        return;
      }
      text_ += static_cast<char>(label->size()) + *label;
    }
    text_ += '\0';
  }

  size_t room_;
  std::string text_;
  std::map<Name, size_t> places_;  // Where each name, and each of its endings, first stands.
  bool is_full_ = false;
};

size_t room_for(const Query& query, Transport transport) {
  if (transport == Transport::tcp) return largest_message;
  return std::clamp<size_t>(query.edns_size.value_or(0), plain_datagram, largest_datagram);
}

// It carries the upper bits of the code.
std::string opt_record(Code code) {
  return '\0' + two_bytes(static_cast<uint16_t>(Type::opt)) + two_bytes(largest_datagram) +
         four_bytes(static_cast<uint32_t>(code) >> 4 << 24) + two_bytes(0);
}

}  // namespace

bool is_plain_label(std::string_view label) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  return !label.empty() && label.size() <= longest_label && std::ranges::all_of(label, is_allowed);
}

Result<Name> parse_name(std::string_view text) {
  const std::string_view bare = text.ends_with('.') ? text.substr(0, text.size() - 1) : text;
  const std::vector<std::string_view> labels = split(bare, '.');
  if (!std::ranges::all_of(labels, is_plain_label)) {
    return invalid("each part of {} must be 1 to {} letters, digits, dashes or underscores", quote(text),
                   longest_label);
  }
  if (bare.size() + 2 > longest_name) return invalid("{} is too long for a domain name", quote(text));
  return Name(labels.begin(), labels.end());
}

std::optional<Query> read_query(std::string_view message) {
  Reader in(message);
  Query query{.id = in.number(), .flags = in.number()};
  const uint16_t questions = in.number();
  int records = 0;
  for (int section = 0; section < 3; ++section) {
    records += in.number();
  }
  if (!in.ok() || (query.flags & is_reply) != 0) return std::nullopt;

  std::optional<Name> name = in.name();
  const auto type = static_cast<Type>(in.number());
  const uint16_t class_ = in.number();
  if (questions == 1 && name && in.ok()) query.question = {std::move(*name), type, class_};
  query.fault = query.question ? read_records(in, records, query) : Code::format_error;
  if ((query.flags & opcode_mask) != 0) query.fault = Code::not_implemented;
  return query;
}

Record address_record(Name name, uint32_t ttl, std::string address) {
  const Type type = address.size() == 4 ? Type::a : Type::aaaa;
  return {std::move(name), type, ttl, std::move(address)};
}

Record alias_record(Name name, uint32_t ttl, Name target) {
  return {std::move(name), Type::cname, ttl, "", {std::move(target)}};
}

Record service_record(Name name, uint32_t ttl, uint16_t port, Name target) {
  const std::string priority_and_weight = two_bytes(1) + two_bytes(1);
  return {std::move(name), Type::srv, ttl, priority_and_weight + two_bytes(port), {std::move(target)}};
}

Record authority_record(const Name& zone, uint32_t ttl) {
  Name mailbox = zone;
  mailbox.insert(mailbox.begin(), "hostmaster");
  // The serial and three timers, which only a secondary server would read.
  const std::string for_transfers = four_bytes(1) + four_bytes(3600) + four_bytes(600) + four_bytes(86400);
  return {zone, Type::soa, ttl, "", {zone, std::move(mailbox)}, for_transfers + four_bytes(ttl)};
}

std::string write_reply(const Query& query, const Reply& reply, Transport transport) {
  const size_t opt_records = query.edns_size ? 1 : 0;
  Writer out(room_for(query, transport) - opt_records * opt_record_bytes);
  if (query.question) out.add(*query.question);
  const size_t answers = out.add(reply.answers);
  const size_t authority = out.add(reply.authority);

  size_t flags =
      is_reply | (query.flags & (opcode_mask | wants_recursion)) | (static_cast<size_t>(reply.code) & 0xf);
  if (reply.code == Code::no_error || reply.code == Code::no_such_name) flags |= is_authoritative;
  if (out.is_full() && transport == Transport::udp) flags |= is_truncated;

  const size_t additional = out.add(reply.additional) + opt_records;
  std::string message =
      std::move(out).with_header(two_bytes(query.id) + two_bytes(flags) + two_bytes(query.question ? 1 : 0) +
                                 two_bytes(answers) + two_bytes(authority) + two_bytes(additional));
  if (query.edns_size) message += opt_record(reply.code);
  return message;
}

}  // namespace berth::dns
