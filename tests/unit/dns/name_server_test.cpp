#include "dns/name_server.hpp"

#include <map>
#include <set>

#include <gmock/gmock.h>

#include "base/text.hpp"

namespace berth::dns {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

std::string be16(size_t number) {
  return {static_cast<char>(number >> 8), static_cast<char>(number)};
}

std::string opt(size_t size, char version = 0) {
  return "\0\0\x29"s + be16(size) + '\0' + version + be16(0) + be16(0);
}

std::string query(std::string_view name, Type type, const std::vector<std::string>& additional = {}) {
  std::string message = "\x12\x34\x01\0\0\x01\0\0\0\0"s + be16(additional.size());
  for (const std::string_view label : split(name, '.')) {
    message += static_cast<char>(label.size()) + std::string(label);
  }
  return message + '\0' + be16(static_cast<size_t>(type)) + be16(1) + join(additional, "");
}

// A reply as text, read with no help from the code under test.
class Seen {
 public:
  explicit Seen(std::string bytes) : size(bytes.size()), bytes_(std::move(bytes)) {
    EXPECT_EQ(number(), 0x1234);
    const int flags = number();
    code = flags & 0xf;
    authoritative = (flags & 0x400) != 0;
    truncated = (flags & 0x200) != 0;
    EXPECT_EQ(flags & 0x8080, 0x8000) << "a reply, and no offer of recursion";
    const std::array counts{number(), number(), number(), number()};
    if (counts[0] == 1) {
      question = name();
      at_ += 4;
    }
    for (const auto& [section, count] : {std::pair(&answers, counts[1]), std::pair(&authority, counts[2]),
                                         std::pair(&additional, counts[3])}) {
      std::generate_n(std::back_inserter(*section), count, [this] { return record(); });
    }
    EXPECT_EQ(at_, size);
  }

  size_t size;
  int code = 0;
  bool authoritative = false;
  bool truncated = false;
  std::string question;
  std::vector<std::string> answers;
  std::vector<std::string> authority;
  std::vector<std::string> additional;

 private:
  int byte() { return static_cast<uint8_t>(bytes_.at(at_++)); }
  int number() {
    const int high = byte();
    return high << 8 | byte();
  }

  std::string name(bool may_point = true) {
    const size_t length = byte();
    if (length == 0) return "";
    if (length < 0xc0) {
      const std::string label = bytes_.substr(std::exchange(at_, at_ + length), length);
      return label + "." + name(may_point);
    }
    EXPECT_TRUE(may_point);
    const size_t target = (length & 0x3f) << 8 | byte();
    const size_t back = std::exchange(at_, target);
    std::string rest = name();
    at_ = back;
    return rest;
  }

  std::string record() {
    const std::string owner = name();
    const auto type = static_cast<Type>(number());
    at_ += 2;
    const int upper_ttl = number();
    const int ttl = number();
    const size_t length = number();
    const size_t end = at_ + length;
    std::string text = fmt::format("{} {} ", owner, ttl);
    if (type == Type::opt) {
      code |= upper_ttl >> 8 << 4;
      text = "OPT";
    } else if (type == Type::srv) {
      at_ += 4;
      text += fmt::format("SRV {} ", number());
      text += name(false);
    } else if (type == Type::cname) {
      text += "CNAME " + name();
    } else if (type == Type::soa) {
      text += "SOA";
      name();
      name();
      at_ += 20;
    } else {
      text += type == Type::a ? "A" : "AAAA";
      while (at_ < end) {
        text += type == Type::a ? fmt::format(" {}", byte()) : fmt::format(" {:x}", number());
      }
    }
    EXPECT_EQ(at_, end);
    return text;
  }

  std::string bytes_;
  size_t at_ = 0;
};

class Dns : public testing::Test {
 protected:
  void add(const std::string& key, std::string address, int port, std::vector<std::string> tags = {},
           bool healthy = true) {
    catalogue[key].push_back(share(ServiceRegistration{
        .tags = std::move(tags), .address = std::move(address), .port = port, .healthy = healthy}));
  }

  void add_many(int count) {
    for (int number = 0; number < count; ++number) {
      add("default/web", fmt::format("10.0.{}.{}", number / 256, number % 256), 80);
    }
  }

  std::string exchange(const std::string& message, Transport transport = Transport::udp) {
    std::optional<std::string> reply;
    server.serve(message, transport, [&](std::string bytes) { reply = std::move(bytes); });
    EXPECT_TRUE(reply);
    return reply.value_or("");
  }

  Seen ask(std::string_view name, Type type = Type::a) { return Seen(exchange(query(name, type))); }

  std::map<std::string, Registrations> catalogue;
  bool is_unreachable = false;
  SeededRandom random{1};
  NameServer server{{{"berth"}, 5},
                    [this](const std::string& namespace_, const std::string& name, const auto& found) {
                      if (is_unreachable) return found(failure("no server"));
                      found(catalogue[namespace_ + "/" + name]);
                    },
                    random};
};

TEST_F(Dns, GivesEachHealthyAddressOnce) {
  add("default/web", "10.0.0.1", 80);
  add("default/web", "10.0.0.1", 81);
  add("default/web", "10.0.0.2", 80);
  add("default/web", "10.0.0.3", 80, {}, false);
  add("default/web", "fd00::7", 80);
  const Seen reply = ask("web.service.berth");
  EXPECT_TRUE(reply.authoritative);
  EXPECT_THAT(reply.answers,
              UnorderedElementsAre("web.service.berth. 5 A 10 0 0 1", "web.service.berth. 5 A 10 0 0 2"));
  EXPECT_THAT(ask("web.service.berth", Type::aaaa).answers,
              ElementsAre("web.service.berth. 5 AAAA fd00 0 0 0 0 0 0 7"));
}

TEST_F(Dns, ServiceRecordsComeWithTargetsThatResolve) {
  add("default/web", "10.0.0.1", 80);
  add("default/web", "10.0.0.1", 81);
  add("default/web", "10.0.0.2", 0);
  const Seen reply = ask("_web._tcp.service.berth", Type::srv);
  EXPECT_THAT(reply.answers, UnorderedElementsAre("_web._tcp.service.berth. 5 SRV 80 0a000001.addr.berth.",
                                                  "_web._tcp.service.berth. 5 SRV 81 0a000001.addr.berth."));
  EXPECT_THAT(reply.additional, ElementsAre("0a000001.addr.berth. 5 A 10 0 0 1"));
  EXPECT_EQ(ask("0a000001.addr.berth").answers, reply.additional);
  EXPECT_THAT(ask("fd000000000000000000000000000007.addr.berth", Type::aaaa).answers, SizeIs(1));
}

TEST_F(Dns, AHostNameIsATargetOrAnAlias) {
  add("default/db", "db.example.com", 5432);
  EXPECT_THAT(ask("db.service.berth").answers, ElementsAre("db.service.berth. 5 CNAME db.example.com."));
  EXPECT_THAT(ask("db.service.berth", Type::srv).answers,
              ElementsAre("db.service.berth. 5 SRV 5432 db.example.com."));
}

TEST_F(Dns, TagsAndNamespacesNarrowTheAnswerInAnyCase) {
  add("default/web", "10.0.0.1", 80, {"Blue", "v1.2"});
  add("default/web", "10.0.0.2", 80, {"green"});
  add("service/web", "10.0.0.3", 80, {"blue"});
  const std::map<std::string, int> hosts{{"bLUE.WeB.Service.BERTH", 1},
                                         {"v1.2.web.service.berth", 1},
                                         {"_web._green.service.berth", 2},
                                         {"green.web.service.default.ns.berth", 2},
                                         {"web.service.service.ns.berth", 3}};
  for (const auto& [name, host] : hosts) {
    const Seen reply = ask(name);
    EXPECT_EQ(reply.question, name + ".");
    EXPECT_THAT(reply.answers, ElementsAre(fmt::format("{}. 5 A 10 0 0 {}", name, host)));
  }
}

TEST_F(Dns, TellsAMissingNameFromOneWithoutRecords) {
  add("default/web", "10.0.0.1", 80, {"v1.2"});
  add("default/sick", "10.0.0.2", 80, {}, false);
  const auto code_of = [&](std::string_view name, Type type = Type::a) {
    const Seen reply = ask(name, type);
    EXPECT_THAT(reply.answers, IsEmpty()) << name;
    EXPECT_THAT(reply.authority, ElementsAre("berth. 5 SOA")) << name;
    return reply.code;
  };
  EXPECT_EQ(code_of("web.service.berth", Type::aaaa), 0);
  EXPECT_EQ(code_of("web.service.berth", Type{16}), 0);
  for (const char* name : {"sick.service.berth", "2.web.service.berth", "_tcp.service.berth", "service.berth",
                           "service.dev.ns.berth", "dev.ns.berth", "ns.berth", "addr.berth", "berth"}) {
    EXPECT_EQ(code_of(name), 0) << name;
  }
  for (const char* name :
       {"other.service.berth", "red.web.service.berth", "web.service.dev.ns.berth", "web.berth",
        "web._tcp.service.berth", "w/b.service.berth", "web.service.*.ns.berth", "0a.addr.berth"}) {
    EXPECT_EQ(code_of(name), 3) << name;
  }
  EXPECT_THAT(ask("berth", Type::soa).answers, ElementsAre("berth. 5 SOA"));
}

TEST_F(Dns, RefusesOtherDomainsAndTransfers) {
  for (const Seen& reply : {ask("example.com"), ask("berth.example"), ask("berth", Type::axfr)}) {
    EXPECT_EQ(reply.code, 5);
    EXPECT_FALSE(reply.authoritative);
  }
}

TEST_F(Dns, AnUnreachableCatalogueIsAFailureAndNoDenial) {
  is_unreachable = true;
  EXPECT_EQ(ask("web.service.berth").code, 2);
}

TEST_F(Dns, SpreadsFirstPlaceOverTheInstances) {
  add_many(3);
  std::set<std::string> firsts;
  for (int round = 0; round < 50; ++round) {
    firsts.insert(ask("web.service.berth").answers.at(0));
  }
  EXPECT_THAT(firsts, SizeIs(3));
}

TEST_F(Dns, FillsWhatTheTransportAllowsAndSaysSo) {
  add_many(100);
  for (const auto& [additional, room] : std::map<std::vector<std::string>, size_t>{
           {{}, 512}, {{opt(100)}, 512}, {{opt(800)}, 800}, {{opt(4096)}, 1232}}) {
    const Seen reply(exchange(query("web.service.berth", Type::a, additional)));
    EXPECT_TRUE(reply.truncated);
    EXPECT_LE(reply.size, room);
    EXPECT_GT(reply.size + 16, room);
    EXPECT_EQ(reply.additional.size(), additional.size());
  }
  const Seen whole(exchange(query("web.service.berth", Type::srv), Transport::tcp));
  EXPECT_FALSE(whole.truncated);
  EXPECT_THAT(whole.answers, SizeIs(100));
  EXPECT_THAT(whole.additional, SizeIs(100));
}

TEST_F(Dns, MissingAdditionalRecordsAreNoTruncation) {
  add_many(11);
  const Seen reply = ask("web.service.berth", Type::srv);
  EXPECT_THAT(reply.answers, SizeIs(11));
  EXPECT_LT(reply.additional.size(), 11U);
  EXPECT_FALSE(reply.truncated);
}

TEST_F(Dns, NamesBeyondAPointersReachAreWrittenOut) {
  add_many(700);
  const Seen reply(exchange(query("web.service.berth", Type::srv), Transport::tcp));
  ASSERT_THAT(reply.additional, SizeIs(700));
  EXPECT_THAT(reply.additional, testing::Each(testing::HasSubstr(".addr.berth. 5 A 10 0 ")));
  add_many(5000);
  EXPECT_LE(Seen(exchange(query("web.service.berth", Type::srv), Transport::tcp)).size, 65535U);
}

TEST_F(Dns, NamesTheFaultOfAMalformedQuery) {
  const std::string good = query("web.service.berth", Type::a);
  const auto with = [&](size_t at, std::string_view bytes) {
    return std::string(good).replace(at, bytes.size(), bytes);
  };
  EXPECT_EQ(exchange(good.substr(0, 11)), "");
  EXPECT_EQ(exchange(with(2, "\x80")), "") << "two servers could answer each other for ever";
  EXPECT_EQ(Seen(exchange(with(2, "\x28"))).code, 4);
  EXPECT_EQ(Seen(exchange(query("berth", Type::a, {opt(512, 1)}))).code, 16);
  const std::string label(63, 'a');
  for (const std::string& message :
       {good.substr(0, good.size() - 1), with(5, "\x02"), with(11, "\x01"), with(12, "\xc0\x0c"),
        query(label + "a", Type::a), query(join(std::vector(4, label), "."), Type::a),
        query("berth", Type::a, {opt(512), opt(512)})}) {
    EXPECT_EQ(Seen(exchange(message)).code, 1);
  }
}

TEST_F(Dns, AnswersAnyDamagedQueryWithAWellFormedReplyOrNone) {
  add_many(40);
  for (int round = 0; round < 20'000; ++round) {
    std::string message = query("_web._tcp.service.default.ns.berth", Type::srv, {opt(700)});
    for (uint64_t hits = 1 + random.below(3); hits > 0; --hits) {
      message[2 + random.below(message.size() - 2)] = static_cast<char>(random.next());
    }
    if (random.below(4) == 0) message.resize(random.below(message.size()));
    if (const std::string reply = exchange(message); !reply.empty()) ASSERT_LE(Seen(reply).size, 1232U);
  }
}

}  // namespace
}  // namespace berth::dns
