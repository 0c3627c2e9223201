#include <algorithm>

#include "base/log.hpp"
#include "peers/membership.hpp"
#include "peers/rules.hpp"

namespace berth::peers {
namespace {

constexpr Duration eager_look_interval = 250ms;
constexpr Duration idle_look_interval = 2s;
constexpr Duration registration_patience = 3s;

// The first server puts a charter in etcd, with a digest of the wrapping key. The others get
// that key from a server that has it, so etcd never sees it. Each server also lists its address there.
class External final : public Membership {
 public:
  explicit External(const Table& table) : table_(table) { look_after(0s); }

  void review() override {}

  void answer(const Request& request, const std::shared_ptr<Responder>& responder) override {
    if (!is_member_ || request.target != Application::path)
      return responder->send(error_response(failure("the server that was asked has not joined either")));
    const Result<Application> call = from_json<Application>(request.body);
    const Card* newcomer = call ? table_.roster.find(call->server_id) : nullptr;
    const Status fits =
        newcomer != nullptr ? check_newcomer(table_.roster.own(), *newcomer) : failure("it is unknown");
    reply_with(*responder, fits ? admission_from(table_) : fits.error());
  }

  replication::EtcdMember* etcd() const override { return is_member_ ? etcd_ : nullptr; }
  replication::Standing standing() const override { return replication::Standing::eligible; }
  bool admits() const override { return is_member_; }

  bool is_complete() const override {
    const auto has_key = [](const Peer& peer) { return peer.is_alive && peer.card.admits; };
    return 1 + std::ranges::count_if(table_.roster.peers(), has_key) >= table_.record.charter.size;
  }

  Vote vote_of(const std::string& /*server_id*/) const override { return Vote::voter; }
  std::string obstacle() const override { return obstacle_; }
  void remove(const std::string& /*server_id*/, Done done) override { done({}); }
  void stop(std::function<void()> done) override { done(); }

 private:
  std::string charter_key() const { return table_.settings.prefix + "servers"; }

  void look_after(Duration pause) {
    step_ = table_.executor.after(pause, [this] { look(); });
  }

  void rest(const Status& outcome) {
    const std::string obstacle = outcome ? "" : outcome.error().message;
    if (!obstacle.empty() && obstacle != obstacle_) log::warn("{}", obstacle);
    obstacle_ = obstacle;
    look_after(is_member_ && is_complete() ? idle_look_interval : eager_look_interval);
    table_.changed();
  }

  void look() {
    const Result<replication::EtcdMember*> etcd = table_.site.open_etcd(table_.record.id);
    if (!etcd) return rest(etcd.error());
    etcd_ = *etcd;
    const replication::Read listing{.keys = {charter_key(), charter_key() + "0"}, .is_current = true};
    step_ = etcd_->read(listing, [this](const Result<replication::Page>& page) {
      page ? take(page->pairs) : rest(page.error());
    });
  }

  void take(const std::vector<replication::Pair>& pairs) {
    const Card& own = table_.roster.own();
    const replication::Pair own_entry{charter_key() + "/" + own.name, own.address};
    const std::vector<Peer> peers = table_.roster.peers();
    std::optional<Result<Charter>> charter;
    bool is_listed = false;
    for (const replication::Pair& pair : pairs) {
      const auto is_there = [&](const Peer& peer) { return peer.card.address == pair.value; };
      if (pair.key == charter_key()) {
        charter = from_json<Charter>(pair.value);
      } else if (pair.key == own_entry.key) {
        is_listed = pair.value == own_entry.value;
      } else if (std::ranges::none_of(peers, is_there)) {
        table_.roster.visit(pair.value);
      }
    }
    if (!charter) return found();
    if (!*charter) return rest(failure("the key {} in etcd is not Berth's", quote(charter_key())));
    if (!is_member_) return join(**charter);
    is_listed ? rest({}) : put({.puts = {own_entry}});
  }

  void put(const replication::Update& update) {
    step_ = etcd_->update(update, registration_patience, [this](const Result<replication::Verdict>& verdict) {
      verdict ? look() : rest(verdict.error());
    });
  }

  void found() {
    if (!table_.record.charter.cluster.empty()) {
      return rest(failure(
          "etcd has nothing below {}, though this server has been part of a cluster there; to begin a new "
          "one, empty the server directory",
          quote(table_.settings.prefix)));
    }
    if (const Result<std::string> key = table_.site.key(); !key) return rest(key.error());
    const Card& own = table_.roster.own();
    const Charter charter{table_.random.uuid(), own.expect, own.has_database ? own.id : "",
                          table_.site.key_digest(), true};
    put({.expected = {{charter_key(), std::nullopt}}, .puts = {{charter_key(), to_json(charter)}}});
  }

  void join(const Charter& charter) {
    Record record = table_.record;
    const bool has_other_state = table_.roster.own().has_database && charter.importer != record.id;
    if (has_other_state || (!record.charter.cluster.empty() && record.charter.cluster != charter.cluster)) {
      return rest(
          failure("etcd holds another cluster below {}; choose another prefix, or empty the server directory "
                  "to join it",
                  quote(table_.settings.prefix)));
    }
    if (table_.site.key_digest() == charter.key_digest) {
      record.charter = charter;
      const Status saved = table_.save(record);
      is_member_ = saved.ok();
      table_.changed();
      return saved ? look() : rest(saved);
    }
    const std::string giver = who_admits(table_);
    if (giver.empty() || table_.roster.find(giver)->cluster != charter.cluster) {
      return rest(failure("this server lacks the cluster's wrapping.key, and reaches no server that has it"));
    }
    step_ = apply_to(table_, giver, [this](const Result<Admission>& admission) {
      admission ? look_after(0s) : rest(admission.error());
    });
  }

  const Table& table_;
  replication::EtcdMember* etcd_ = nullptr;
  bool is_member_ = false;
  std::string obstacle_ = "this server has yet to reach etcd";
  Subscription step_;
};

}  // namespace

std::unique_ptr<Membership> external_membership(const Table& table) {
  return std::make_unique<External>(table);
}

}  // namespace berth::peers
