#include <algorithm>

#include "base/log.hpp"
#include "peers/membership.hpp"
#include "peers/steward.hpp"

namespace berth::peers {
namespace {

using replication::MemberStatus;
using replication::Standing;

constexpr Duration status_interval = 100ms;
constexpr Duration application_interval = 200ms;
constexpr Duration pause_after_exit = 1s;
constexpr Duration inquiry_interval = 2s;
constexpr Duration time_for_snapshot = 1s;

// One server founds a cluster of itself alone, and every other joins it as a learner. So founding, growing
// and replacing are one procedure, and nothing is written until the charter's number of servers vote.
class Embedded final : public Membership {
 public:
  explicit Embedded(const Table& table) : table_(table) { advance_after(0s); }

  void review() override {
    route();
    if (is_waiting_) advance_after(0s);
  }

  void answer(const Request& request, const std::shared_ptr<Responder>& responder) override {
    // Each of these calls names one server.
    const Result<Application> call = from_json<Application>(request.body);
    const auto reply = [responder](const auto& outcome) { reply_with(*responder, outcome); };
    if (!call) return responder->send(error_response(call.error()));
    if (!admits())
      return responder->send(error_response(failure("the server that was asked no longer leads")));
    if (request.target == Application::path) return steward_->admit(call->server_id, reply);
    if (request.target == Inquiry::path) return steward_->inquire(call->server_id, reply);
    if (request.target != Removal::path)
      return responder->send(error_response(not_found("that call is unknown")));
    steward_->remove(call->server_id, [reply, id = call->server_id](const Status& removed) {
      reply(removed ? Result<Removal>(Removal{id}) : removed.error());
    });
  }

  replication::EtcdMember* etcd() const override { return has_voted_ ? etcd_ : nullptr; }

  Standing standing() const override {
    if (!status_ || status_->leader == 0 || status_->is_learner) return Standing::cut_off;
    return status_->leader == status_->id ? Standing::favoured : Standing::eligible;
  }

  // A recovering member would drop a newcomer at its next start.
  bool admits() const override {
    return standing() == Standing::favoured && !table_.site.is_recovery_wanted();
  }

  bool is_complete() const override { return voter_count() >= table_.record.charter.size; }

  Vote vote_of(const std::string& server_id) const override {
    if (!steward_ || steward_->members().empty()) return Vote::unknown;
    const auto member = std::ranges::find(steward_->members(), server_id, &replication::Member::server_id);
    if (member == steward_->members().end()) return Vote::none;
    return member->is_learner ? Vote::learner : Vote::voter;
  }

  std::string obstacle() const override {
    if (!is_running_ && !obstacle_.empty()) return obstacle_;
    if (!last_exit_.empty()) return last_exit_;
    if (status_ && status_->is_learner) return "this server is catching up with the others";
    if (standing() != Standing::cut_off) return "";
    const auto alive = std::ranges::count_if(table_.roster.peers(), &Peer::is_alive);
    return fmt::format("no majority of the servers has elected one; this one reaches {}",
                       count_of(alive, "other"));
  }

  void remove(const std::string& server_id, Done done) override {
    if (!steward_) return done({});
    if (admits()) return steward_->remove(server_id, std::move(done));
    const std::string leader = who_admits(table_);
    if (leader.empty())
      return done(Error{ErrorKind::unavailable, "no server can be removed without a leader"});
    const auto take = [done = std::move(done)](const Result<Removal>& removed) {
      done(removed ? Status() : removed.error());
    };
    table_.roster.send(leader, request_for(Removal{server_id}),
                       receiving<Removal>(table_.executor, lifetime_.guard(take)));
  }

  void stop(std::function<void()> done) override {
    is_stopping_ = true;
    is_waiting_ = false;
    step_ = {};
    if (!is_running_) return done();
    stopped_ = std::move(done);
    table_.site.stop_member();
  }

 private:
  enum class Recovery : uint8_t { none, dropping_others, restarting, done };

  int voter_count() const {
    if (!steward_) return 0;
    return static_cast<int>(std::ranges::count(steward_->members(), false, &replication::Member::is_learner));
  }

  void advance_after(Duration pause) {
    is_waiting_ = false;
    step_ = table_.executor.after(pause, [this] { advance(); });
  }

  // Until the roster changes.
  void wait(std::string obstacle) {
    if (obstacle != obstacle_ && (!table_.roster.own().has_database || !table_.roster.peers().empty()))
      log::info("{}", obstacle);
    obstacle_ = std::move(obstacle);
    is_waiting_ = true;
  }

  void retry(const Error& why, Duration pause) {
    if (why.message != obstacle_) log::warn("{}", why.message);
    obstacle_ = why.message;
    advance_after(pause);
  }

  // Takes the next step towards a running member.
  void advance() {
    const Record& record = table_.record;
    if (record.charter.cluster.empty() && who_admits(table_).empty()) return consider_founding();
    if (const Status opened = open(); !opened) return retry(opened.error(), pause_after_exit);
    if (is_removed_) {
      if (const Status gone = table_.site.discard_member_data(); !gone)
        return retry(gone.error(), pause_after_exit);
      is_removed_ = false;
    }
    if (record.is_founding) return run({record.id});
    !record.charter.cluster.empty() && table_.site.has_member_data() ? resume() : apply();
  }

  // A copy of a member, or a needless recovery, would harm the others. So in those cases they are asked
  // first.
  void resume() {
    const bool has_moved = table_.record.address != table_.roster.own().address;
    if ((has_moved || table_.site.is_recovery_wanted()) && !table_.roster.is_settled())
      return wait("this server is looking for the others");
    for (const Peer& peer : table_.roster.peers()) {
      if (!peer.twin.empty()) {
        return wait(fmt::format(
            "the server at {} has this one's ID; if this data directory is a copy, empty it", peer.twin));
      }
      if (!table_.site.is_recovery_wanted() || !peer.is_alive || !peer.card.has_majority) continue;
      log::error("server {} has a majority, so there is nothing to recover; this server rejoins",
                 quote(peer.card.name));
      if (const Status ended = table_.site.end_recovery(); !ended)
        return retry(ended.error(), pause_after_exit);
    }
    run({table_.record.id});
  }

  Status open() {
    if (etcd_ != nullptr) return {};
    const Result<replication::EtcdMember*> etcd = table_.site.open_etcd(table_.record.id);
    if (!etcd) return etcd.error();
    etcd_ = *etcd;
    route();
    steward_.emplace(table_, *etcd_);
    watch_after(0s);
    inquire_later();
    return {};
  }

  void route() {
    if (etcd_ == nullptr) return;
    StringMap addresses;
    for (const Peer& peer : table_.roster.peers()) {
      addresses[peer.card.id] = peer.card.address;
    }
    table_.site.route(addresses);
  }

  void consider_founding() {
    const Card& own = table_.roster.own();
    const Result<int> size = size_to_found(own, table_.roster.peers());
    if (!size) return wait(size.error().message);
    if (!table_.roster.is_settled()) return wait("the servers are meeting");

    Record record = table_.record;
    const Result<std::string> key = table_.site.key();
    record.charter = {table_.random.uuid(), *size, own.has_database ? own.id : "", table_.site.key_digest()};
    record.is_founding = true;
    Status founded = key ? open() : key.error();
    if (founded) founded = table_.site.discard_member_data();
    if (founded) founded = table_.save(record);
    if (!founded) return retry(founded.error().within("cannot found the cluster"), pause_after_exit);
    log::info("founding a cluster of {} servers", *size);
    advance();
  }

  void apply() {
    const std::string leader = who_admits(table_);
    if (leader.empty()) return wait("this server is not a member, and reaches no leader that could admit it");
    if (const Status gone = table_.site.discard_member_data(); !gone)
      return retry(gone.error(), pause_after_exit);
    step_ = apply_to(table_, leader, [this](const Result<Admission>& admission) {
      if (!admission) return retry(admission.error(), application_interval);
      log::info("joining the cluster");
      run(admission->members);
    });
  }

  void run(std::vector<std::string> members) {
    Record record = table_.record;
    record.address = table_.roster.own().address;
    if (const Status saved = table_.save(record); !saved) return retry(saved.error(), pause_after_exit);
    obstacle_.clear();
    if (recovery_ == Recovery::none && table_.site.is_recovery_wanted())
      recovery_ = Recovery::dropping_others;
    const MemberStart start{table_.record.charter.cluster, std::move(members),
                            recovery_ == Recovery::dropping_others};
    const Status started =
        table_.site.start_member(start, lifetime_.guard(std::bind_front(&Embedded::on_exit, this)));
    if (!started) return retry(started.error(), pause_after_exit);
    is_running_ = true;
  }

  void on_exit(const std::string& how) {
    is_running_ = false;
    status_.reset();
    table_.changed();
    if (is_stopping_) return stopped_();
    const bool was_asked_to = is_removed_ || recovery_ == Recovery::restarting;
    if (recovery_ == Recovery::restarting) recovery_ = Recovery::done;
    if (was_asked_to) return advance_after(0s);
    if (const std::string exit = "etcd ended: " + how; std::exchange(last_exit_, exit) != exit) {
      log::error(
          "{}; if its data is at fault and the others are well, remove server/etcd while this agent is "
          "stopped",
          last_exit_);
    }
    advance_after(pause_after_exit);
  }

  void watch_after(Duration pause) {
    watch_ = table_.executor.after(pause, [this] {
      watch_ = etcd_->status([this](const Result<MemberStatus>& status) {
        watch_after(status_interval);
        const Standing before = standing();
        status_ = status && is_running_ ? std::optional(*status) : std::nullopt;
        if (recovery_ == Recovery::dropping_others || recovery_ == Recovery::restarting)
          return restart_once_alone();
        if (standing() != Standing::cut_off) last_exit_.clear();
        const bool has_just_voted = status_ && !status_->is_learner && !std::exchange(has_voted_, true);
        if (status_ && table_.record.is_founding) confirm_founding();
        steward_->set_in_charge(admits());
        has_just_voted || standing() != before ? table_.changed() : table_.confirmed();
      });
    });
  }

  // Dropping the others cuts off the end of the member's log, which its database may already have applied. A
  // newcomer that replayed that log would differ for good. So the member takes a snapshot and is restarted,
  // after which it has no earlier log, and sends newcomers its database.
  void restart_once_alone() {
    const bool leads = standing() == Standing::favoured;
    status_.reset();
    if (!leads || is_stopping_ || std::exchange(recovery_, Recovery::restarting) == Recovery::restarting)
      return;
    step_ = table_.executor.after(time_for_snapshot, [this] { table_.site.stop_member(); });
  }

  // From here on, a loss of the member's data must not lead to a second founding.
  void confirm_founding() {
    Record record = table_.record;
    record.is_founding = false;
    if (const Status saved = table_.save(record); !saved) status_.reset();
  }

  // A member that was removed while it was away is told by nobody. Two leaders mean that one has been
  // recovered.
  void inquire_later() {
    inquiry_ = table_.executor.after(inquiry_interval, [this] {
      inquire_later();
      const std::string leader = who_admits(table_);
      if (leader.empty() || standing() == Standing::eligible || !table_.site.has_member_data()) return;
      const auto take = [this, run = runs_](const Result<Finding>& finding) {
        if (finding && finding->is_removed && run == runs_ && !is_stopping_) start_over();
      };
      table_.roster.send(leader, request_for(Inquiry{table_.record.id}),
                         receiving<Finding>(table_.executor, lifetime_.guard(take)));
    });
  }

  void start_over() {
    log::warn(
        "this server has been removed from the cluster, so it drops its copy of the state and joins anew");
    ++runs_;
    is_removed_ = true;
    is_running_ ? table_.site.stop_member() : advance_after(0s);
  }

  const Table& table_;
  replication::EtcdMember* etcd_ = nullptr;
  std::optional<Steward> steward_;
  std::optional<MemberStatus> status_;
  std::string obstacle_;
  std::string last_exit_;  // Until the member works again.
  uint64_t runs_ = 0;      // How often it has started over.
  Recovery recovery_ = Recovery::none;
  bool is_waiting_ = false;
  bool is_running_ = false;
  bool has_voted_ = false;
  bool is_removed_ = false;
  bool is_stopping_ = false;
  std::function<void()> stopped_;
  Subscription step_;
  Subscription watch_;
  Subscription inquiry_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<Membership> embedded_membership(const Table& table) {
  return std::make_unique<Embedded>(table);
}

}  // namespace berth::peers
