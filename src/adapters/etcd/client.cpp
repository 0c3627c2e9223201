#include "etcd/client.hpp"

#include <algorithm>

#include <etcd.pb.h>

#include "base/text.hpp"
#include "etcd/connection.hpp"

namespace berth::etcd {
namespace {

using namespace replication;

constexpr Duration status_patience = 2s;
constexpr Duration call_patience = 3s;
constexpr Duration long_read_patience = 1min;
constexpr Duration upkeep_patience = 10min;

void set_keys(auto& message, const KeyRange& keys) {
  message.set_key(keys.first);
  message.set_end(keys.end);
}

Pair pair_of(wire::Pair& pair) {
  return {std::move(*pair.mutable_key()), std::move(*pair.mutable_value())};
}

Page page_of(wire::Page& reply) {
  Page page{.revision = reply.header().revision(), .has_more = reply.more()};
  for (wire::Pair& pair : *reply.mutable_pairs()) {
    page.pairs.push_back(pair_of(pair));
  }
  return page;
}

// Reading the expected keys on failure is also what makes etcd treat one that changes nothing as
// linearizable.
wire::Transaction transaction_of(const Update& update) {
  wire::Transaction transaction;
  for (const auto& [key, value] : update.expected) {
    wire::Comparison& comparison = *transaction.add_comparisons();
    comparison.set_key(key);
    comparison.set_target(value ? wire::Comparison::VALUE : wire::Comparison::VERSION);
    value ? comparison.set_value(*value) : comparison.set_version(0);
    transaction.add_failure()->mutable_read()->set_key(key);
  }
  for (const Pair& pair : update.puts) {
    wire::Put& put = *transaction.add_success()->mutable_put();
    put.set_key(pair.key);
    put.set_value(pair.value);
  }
  for (const KeyRange& keys : update.deletions) {
    set_keys(*transaction.add_success()->mutable_erase(), keys);
  }
  return transaction;
}

// `found` has the expected keys, without values.
Verdict verdict_of(const wire::Verdict& reply, Values found) {
  if (reply.succeeded()) return {.is_applied = true};
  for (const wire::Verdict::Outcome& outcome : reply.outcomes()) {
    for (const wire::Pair& pair : outcome.page().pairs()) {
      found[pair.key()] = pair.value();
    }
  }
  return {.found = std::move(found)};
}

MemberStatus status_of(const wire::MemberStatus& reply) {
  const auto is_about_space = [](const std::string& error) {
    return error.find("NOSPACE") != std::string::npos;
  };
  return {.id = reply.header().member_id(),
          .leader = reply.leader(),
          .is_learner = reply.is_learner(),
          .revision = reply.header().revision(),
          .file_bytes = reply.file_bytes(),
          .used_bytes = reply.used_bytes(),
          .is_out_of_space = std::ranges::any_of(reply.errors(), is_about_space)};
}

std::vector<Member> members_of(const auto& reply) {
  std::vector<Member> members;
  for (const wire::Member& member : reply.members()) {
    const std::string url = member.peer_urls().empty() ? "" : member.peer_urls(0);
    const std::string socket = replace_all(url, socket_url(""), "");
    members.push_back({member.id(), socket.substr(0, socket.rfind(':')), member.is_learner()});
  }
  return members;
}

class Client final : public EtcdMember {
 public:
  explicit Client(std::unique_ptr<Connection> connection) : connection_(std::move(connection)) {}

  Subscription read(const Read& read, Answer<Page> done) override {
    wire::Range range;
    set_keys(range, read.keys);
    range.set_limit(read.limit);
    range.set_revision(read.revision);
    range.set_serializable(!read.is_current);
    return ask<wire::Page>("KV/Range", range.SerializeAsString(),
                           read.limit > 0 ? long_read_patience : call_patience, page_of, std::move(done));
  }

  Subscription update(const Update& update, Duration patience, Answer<Verdict> done) override {
    Values keys;
    for (const auto& [key, value] : update.expected) {
      keys[key] = std::nullopt;
    }
    return ask<wire::Verdict>(
        "KV/Txn", transaction_of(update).SerializeAsString(), patience,
        [keys](const wire::Verdict& reply) { return verdict_of(reply, keys); }, std::move(done));
  }

  Subscription watch(const KeyRange& keys, int64_t revision, std::function<void(Pair)> put,
                     std::function<void(Error)> ended) override {
    wire::WatchRequest request;
    set_keys(*request.mutable_create(), keys);
    request.mutable_create()->set_revision(revision);
    request.mutable_create()->add_filters(wire::WatchRequest::NO_DELETE);
    request.mutable_create()->set_fragment(true);

    // Either callback may end the watch, with more events at hand.
    const auto call = std::make_shared<std::optional<Subscription>>();
    const auto end = [call, ended = std::move(ended)](const Error& why) {
      call->reset();
      ended(why);
    };
    const auto hear = [call, end, put = std::move(put)](const std::string& bytes) {
      wire::WatchNews news;
      if (!news.ParseFromString(bytes) || news.cancelled())
        return end(make_error(ErrorKind::unavailable, "etcd ended the watch {}", news.reason()));
      for (wire::WatchNews::Event& event : *news.mutable_events()) {
        if (*call) put(pair_of(*event.mutable_pair()));
      }
    };
    *call = connection_->start({.method = "Watch/Watch",
                                .request = request.SerializeAsString(),
                                .streamed = hear,
                                .ended = [end](const Result<std::string>& last) {
                                  end(last ? Error{ErrorKind::unavailable, "etcd ended the watch"}
                                           : last.error());
                                }});
    return Subscription([call] { call->reset(); });
  }

  Subscription status(Answer<MemberStatus> done) override {
    return ask<wire::MemberStatus>("Maintenance/Status", "", status_patience, status_of, std::move(done));
  }

  Subscription members(Answer<std::vector<Member>> done) override {
    return ask<wire::MemberList>("Cluster/MemberList", "", call_patience, members_of<wire::MemberList>,
                                 std::move(done));
  }

  Subscription add_learner(const std::string& server_id, Answer<std::vector<Member>> done) override {
    wire::NewMember member;
    member.add_peer_urls(socket_url(peer_socket(server_id)));
    member.set_is_learner(true);
    return ask<wire::MemberAdded>("Cluster/MemberAdd", member.SerializeAsString(), call_patience,
                                  members_of<wire::MemberAdded>, std::move(done));
  }

  Subscription promote(uint64_t member_id, Done done) override {
    return order("Cluster/MemberPromote", naming(member_id), call_patience, std::move(done));
  }

  Subscription remove(uint64_t member_id, Done done) override {
    return order("Cluster/MemberRemove", naming(member_id), call_patience, std::move(done));
  }

  Subscription compact(int64_t revision, Done done) override {
    wire::Compaction compaction;
    compaction.set_revision(revision);
    return order("KV/Compact", compaction.SerializeAsString(), call_patience, std::move(done));
  }

  Subscription defragment(Done done) override {
    return order("Maintenance/Defragment", "", upkeep_patience, std::move(done));
  }

  Subscription clear_space_alarm(uint64_t member_id, Done done) override {
    wire::Alarm alarm;
    alarm.set_action(wire::Alarm::DEACTIVATE);
    alarm.set_member_id(member_id);
    alarm.set_kind(wire::Alarm::NO_SPACE);
    return order("Maintenance/Alarm", alarm.SerializeAsString(), call_patience, std::move(done));
  }

 private:
  static std::string naming(uint64_t member_id) {
    wire::MemberId member;
    member.set_id(member_id);
    return member.SerializeAsString();
  }

  template <class Reply, class Convert, class T>
  Subscription ask(std::string method, std::string request, Duration patience, Convert convert,
                   Answer<T> done) {
    const auto ended = [convert = std::move(convert),
                        done = std::move(done)](const Result<std::string>& bytes) {
      if (!bytes) return done(bytes.error());
      Reply reply;
      if (!reply.ParseFromString(*bytes))
        return done(Error{ErrorKind::unavailable, "etcd's reply cannot be decoded"});
      done(convert(reply));
    };
    return connection_->start({std::move(method), std::move(request), patience, nullptr, ended});
  }

  Subscription order(std::string method, std::string request, Duration patience, Done done) {
    const auto ended = [done = std::move(done)](const Result<std::string>& bytes) {
      done(bytes ? Status() : bytes.error());
    };
    return connection_->start({std::move(method), std::move(request), patience, nullptr, ended});
  }

  std::unique_ptr<Connection> connection_;
};

}  // namespace

std::unique_ptr<EtcdMember> make_client(net::EventLoop& loop, std::vector<Endpoint> endpoints) {
  return std::make_unique<Client>(make_connection(loop, std::move(endpoints)));
}

}  // namespace berth::etcd
