#include "peers/council.hpp"

#include <algorithm>
#include <ranges>

#include "base/log.hpp"
#include "peers/rules.hpp"
#include "server/recovery/restore.hpp"

namespace berth::peers {
namespace {

// With members of their own, servers follow etcd's election. These are for an agent that hangs while its
// member still leads.
constexpr Duration embedded_beat_interval = 1s;
constexpr Duration embedded_patience = 15s;

constexpr Duration review_interval = 2s;  // For what time alone changes, and to retry what has failed.
constexpr Duration embedded_history = 1min;
constexpr Duration external_history = 5min;  // Others may be reading it.
constexpr Duration listed_after_leaving = 1h;
constexpr Duration leave_patience = 3s;

Card card_of(const Settings& settings, const Record& record) {
  Card card = settings.card;
  card.id = record.id;
  card.cluster = record.charter.cluster;
  return card;
}

// Without what changes from moment to moment, so that the record is seldom written.
Card to_remember(Card card) {
  card.admits = false;
  card.has_majority = false;
  card.leads = false;
  card.is_caught_up = false;
  card.backs.clear();
  return card;
}

}  // namespace

Council::Council(Settings settings, Record record, server::Server& server, Handler api, Dialer& dialer,
                 Site& site)
    : settings_(std::move(settings)),
      record_(std::move(record)),
      server_(server),
      executor_(server.context().executor),
      site_(site),
      is_alone_(settings_.card.has_database && !record_.is_moving),
      dispatcher_(std::make_shared<Dispatcher>(
          executor_, Dispatcher::Ways{.local = std::move(api),
                                      .remote = std::bind_front(&Roster::send, &roster_),
                                      .has_state = std::bind_front(&Council::has_state, this),
                                      .silence = [this] { return replica_->silence(); },
                                      .obstacle = std::bind_front(&Council::obstacle, this)})),
      nodes_(executor_, dialer, std::bind_front(&server::Server::accept, &server)),
      roster_(executor_, dialer, card_of(settings_, record_), settings_.sign,
              {std::bind_front(&Council::on_roster_changed, this), std::bind_front(&Council::answer, this)}),
      table_{settings_,
             executor_,
             server.context().random,
             site,
             roster_,
             record_,
             std::bind_front(&Council::save, this),
             std::bind_front(&Council::review_soon, this),
             std::bind_front(&Council::pass_on_standing, this)},
      membership_(settings_.card.has_external_etcd ? external_membership(table_)
                                                   : embedded_membership(table_)) {
  if (!is_alone_) server_.stand_down({ErrorKind::unavailable, "this server is joining its cluster"});
  update_seat();
  for (const Card& known : record_.peers) {
    roster_.add(known);
  }
  review_soon();
  if (!settings_.seeds.empty()) visit_seeds();
}

// The server outlasts the term that it writes to.
Council::~Council() {
  if (replica_) replica_->retire();
}

void Council::handle(Request request, std::shared_ptr<Responder> responder) {
  dispatcher_->handle(std::move(request), std::move(responder), false);
}

void Council::answer(Request request, std::shared_ptr<Responder> responder) {
  if (request.relayed || !request.target.starts_with(call_prefix)) {
    request.relayed = true;
    return dispatcher_->handle(std::move(request), std::move(responder), true);
  }
  if (request.target != Farewell::path) return membership_->answer(request, responder);
  const Result<Farewell> farewell = from_json<Farewell>(request.body);
  if (!farewell) return responder->send(error_response(farewell.error()));
  if (!roster_.is_alive(farewell->server_id)) roster_.forget(farewell->server_id);
  review_soon();
  reply_with(*responder, farewell);
}

Status Council::save(const Record& record) {
  if (record == record_) return {};
  if (Status saved = site_.save(record); !saved) return saved;
  record_ = record;
  review_soon();
  return {};
}

bool Council::has_state() const {
  return is_alone_ || (replica_ && replica_->has_state());
}

bool Council::is_searching() const {
  if (!is_alone_) return seat_.kind == Seat::Kind::vacant;
  return settings_.card.expect > 1;
}

void Council::suggest(const std::vector<std::string>& addresses) {
  for (const std::string& address : addresses) {
    roster_.visit(address, [this, address](const Status& met) {
      const std::string fault = met ? "" : met.error().message;
      if (std::exchange(seed_faults_[address], fault) != fault && !met)
        log::warn("cannot join a server at {}: {}", address, fault);
    });
  }
}

void Council::visit_seeds() {
  const bool is_first = lookups_.empty();
  seed_timer_ = executor_.after(settings_.seed_interval, [this] { visit_seeds(); });
  if (!is_first && !is_searching()) return;
  for (const std::string& seed : settings_.seeds) {
    if (resolving_.insert(seed).second) {
      lookups_[seed] = site_.resolve(seed, [this, seed](const std::vector<std::string>& addresses) {
        resolving_.erase(seed);
        suggest(addresses);
      });
    }
  }
}

// The seat follows at once, so that requests on a link that has closed are sent elsewhere.
void Council::on_roster_changed() {
  update_seat();
  review_soon();
  executor_.post(lifetime_.guard([this] { membership_->review(); }));
}

void Council::review_soon() {
  if (std::exchange(is_review_due_, true)) return;
  executor_.post(lifetime_.guard([this] { review(); }));
}

void Council::review() {
  is_review_due_ = false;
  review_timer_ = executor_.after(review_interval, [this] { review(); });
  if (replication::EtcdMember* etcd = membership_->etcd(); etcd != nullptr && !replica_) open_log(*etcd);
  pass_on_standing();
  if (replica_ && replica_->has_state() && settings_.card.has_database) retire_database();
  // With no state to doubt, a recovery is over once the member leads.
  if (site_.is_recovery_wanted() && replica_ && replica_->is_log_empty()) end_recovery({});
  const std::vector<Listing> all = list();
  tidy_roster(all);

  Card own = card_of(settings_, record_);
  own.admits = membership_->admits() && !is_stopping_;
  own.has_majority = membership_->standing() != replication::Standing::cut_off;
  own.leads = seat_.kind == Seat::Kind::here;
  own.is_caught_up = seat_.kind != Seat::Kind::vacant;
  if (own.cluster.empty()) own.backs = choose_founder(own, roster_.peers());
  if (own != roster_.own()) {
    roster_.update(std::move(own));
    membership_->review();
  }
  update_seat();

  std::vector<std::string> addresses;
  for (const Listing& one : all) {
    if (!is_alone_ && one.is_member && !one.card.rpc_address.empty())
      addresses.push_back(one.card.rpc_address);
  }
  std::ranges::sort(addresses);
  server_.announce_servers(std::move(addresses));
}

void Council::pass_on_standing() {
  if (replica_) replica_->set_standing(membership_->standing());
}

void Council::tidy_roster(const std::vector<Listing>& all) {
  Record record = record_;
  record.peers.clear();
  for (const Listing& one : all | std::views::drop(1)) {
    const auto is_successor = [&](const Listing& other) {
      return other.presence == Presence::alive && other.card.name == one.card.name;
    };
    const bool has_no_vote = !one.votes || one.card.has_external_etcd;
    const bool is_replaced =
        one.presence != Presence::alive && has_no_vote && std::ranges::any_of(all, is_successor);
    if (is_replaced || (one.presence == Presence::left && one.silence > listed_after_leaving)) {
      roster_.forget(one.card.id);
      review_soon();
    } else if (one.presence != Presence::left && !one.card.cluster.empty()) {
      record.peers.push_back(to_remember(one.card));
    }
  }
  if (const Status saved = save(record); !saved) log::debug("{}", saved.error().message);
}

void Council::open_log(replication::EtcdMember& etcd) {
  const bool is_external = settings_.card.has_external_etcd;
  replication::Settings settings{
      .prefix = settings_.prefix, .server_id = record_.id, .format_version = store::format_version};
  if (!is_external) {
    settings.beat_interval = embedded_beat_interval;
    settings.patience = embedded_patience;
  }
  store::Store& store = server_.context().store;
  const auto stand_down = [this](const Error& why) {
    server_.stand_down({ErrorKind::unavailable, "this server no longer leads, since " + why.message});
  };
  replica_.emplace(
      executor_, table_.random, etcd, std::move(settings),
      replication::Replica::Callbacks{
          .adopt = std::bind_front(&Council::adopt, this),
          .follow = std::bind_front(&store::Store::follow, &store),
          .base = std::bind_front(&store::Store::base, &store),
          .may_found = std::bind_front(&Council::may_found, this),
          .lead = std::bind_front(&Council::lead, this),
          .stand_down = stand_down,
          .claims_to_lead =
              [this](const std::string& id) { return roster_.is_alive(id) && roster_.find(id)->leads; },
          .changed =
              [this] {
                update_seat();
                review_soon();
              }});
  for (replication::EtcdMember* member : site_.members_to_keep()) {
    upkeep_.emplace_back(executor_, table_.random, *member,
                         is_external ? external_history : embedded_history);
  }
}

Status Council::adopt(const WriteSource& base) {
  if (is_alone_) return failure("this server has a database that etcd did not begin with");
  return server_.context().store.adopt(base);
}

// A server with a database goes on serving from it for as long as it can.
bool Council::may_found() {
  const std::string& importer = record_.charter.importer;
  if (!membership_->is_complete() || (!importer.empty() && importer != record_.id)) return false;
  // The favoured server would take over a second later, and cut off the first writes.
  const bool is_favoured = membership_->standing() == replication::Standing::favoured;
  if (importer.empty() && !settings_.card.has_external_etcd && !is_favoured) return false;
  if (!is_alone_) return true;
  // The secrets that an older release kept in the clear are still being sealed.
  const auto cluster = server_.context().state().find<store::Cluster>(key_of(store::Cluster{}));
  if (!cluster || !cluster->scrubbed) return false;

  Record record = record_;
  record.is_moving = true;
  if (!save(record)) return false;
  log::info("moving the state from the database to etcd");
  is_alone_ = false;
  update_seat();
  server_.stand_down({ErrorKind::unavailable,
                      "the state is being moved to etcd, so the change may or may not have been made"});
  return true;
}

void Council::lead(SharedLog& log) {
  server_.lead(log, std::exchange(predecessor_, ""));
  if (site_.is_recovery_wanted())
    server::reincarnate(server_, lifetime_.guard(std::bind_front(&Council::end_recovery, this)));
}

void Council::end_recovery(const Status& stored) {
  const Status ended = stored ? site_.end_recovery() : stored;
  if (!ended)
    return log::error("the recovery is not complete; restart this server: {}", ended.error().message);
  log::info("the cluster has been recovered, and takes new servers");
  review_soon();
}

void Council::retire_database() {
  if (const Status retired = site_.retire_database(); !retired)
    return log::debug("{}", retired.error().message);
  settings_.card.has_database = false;
  log::info("the state is in etcd, and the database has been put aside");
}

void Council::update_seat() {
  Seat seat{is_alone_ ? Seat::Kind::alone : Seat::Kind::vacant};
  const std::optional<replication::Claim> claim = replica_ && !is_alone_ ? replica_->leader() : std::nullopt;
  if (claim && claim->server_id == record_.id) {
    seat = {Seat::Kind::here, record_.id, settings_.card.rpc_address, claim->term};
  } else if (claim && roster_.is_alive(claim->server_id)) {
    seat = {Seat::Kind::elsewhere, claim->server_id, roster_.find(claim->server_id)->rpc_address,
            claim->term};
  }
  if (seat == seat_) return;
  if (seat.kind == Seat::Kind::elsewhere)
    log::info("server {} leads the cluster, in term {}", quote(roster_.find(seat.server_id)->name),
              seat.term);
  if (seat.kind == Seat::Kind::elsewhere) predecessor_ = seat.rpc_address;
  seat_ = seat;
  dispatcher_->set_seat(seat);
  nodes_.set_seat(seat);
}

void Council::stop(bool for_good, std::function<void()> done) {
  const auto end = lifetime_.guard([this, done = std::move(done)](const Status& left) {
    if (std::exchange(is_stopping_, true)) return;
    if (!left) log::warn("{}", left.error().message);
    if (replica_) replica_->retire();
    membership_->stop(done);
  });
  if (!for_good || is_alone_) return executor_.post(std::bind_front(end, Status()));
  stop_timer_ = executor_.after(
      leave_patience, std::bind_front(end, failure("it keeps its vote, since etcd did not answer")));
  membership_->remove(record_.id, end);
}

std::vector<Listing> Council::list() const {
  std::vector<Peer> servers = roster_.peers();
  servers.insert(servers.begin(), Peer{roster_.own(), true});
  std::vector<Listing> all;
  for (Peer& peer : servers) {
    const bool is_self = all.empty();
    Vote vote = membership_->vote_of(peer.card.id);
    if (is_alone_ && vote == Vote::unknown) vote = is_self ? Vote::voter : Vote::none;
    // Known only by hearsay.
    if (peer.card.name.empty() && vote != Vote::voter && vote != Vote::learner) continue;
    const Presence absence = vote == Vote::none ? Presence::left : Presence::failed;
    const bool leads = is_alone_ ? is_self : peer.card.id == seat_.server_id;
    all.push_back({.card = std::move(peer.card),
                   .presence = peer.is_alive ? Presence::alive : absence,
                   .silence = peer.silence,
                   .is_member = vote == Vote::voter || vote == Vote::learner,
                   .votes = vote == Vote::voter,
                   .leads = leads});
  }
  return all;
}

std::string Council::obstacle() const {
  if (seat_.kind != Seat::Kind::vacant) return "";
  if (std::string obstacle = membership_->obstacle(); !obstacle.empty()) return obstacle;
  if (!replica_) return "this server is joining its cluster";
  if (std::string fault = replica_->fault(); !fault.empty()) return fault;
  if (const std::optional<replication::Claim>& claim = replica_->leader()) {
    const Card* card = roster_.find(claim->server_id);
    return fmt::format("this server cannot reach {}, which leads",
                       card != nullptr ? card->address : "the one");
  }
  if (!replica_->has_state() && !membership_->is_complete())
    return fmt::format("fewer than {} servers have joined", record_.charter.size);
  return "the servers are electing one";
}

void Council::join(const std::string& address, Done done) {
  roster_.visit(with_serf_port(address), std::move(done));
}

void Council::remove(const std::string& server_id, bool forget, Done done) {
  if (is_alone_ && server_id == record_.id)
    return done(make_error(ErrorKind::conflict, "the cluster's only server cannot be removed"));
  membership_->remove(server_id, [this, server_id, forget, done = std::move(done)](const Status& removed) {
    // With an etcd that is run elsewhere, being listed is all that there is to membership.
    if (removed && (forget || settings_.card.has_external_etcd) && !roster_.is_alive(server_id)) {
      roster_.forget(server_id);
      for (const Peer& peer : roster_.peers()) {
        roster_.send(peer.card.id, request_for(Farewell{server_id}),
                     receiving<Farewell>(executor_, [](const Result<Farewell>&) {}));
      }
    }
    review_soon();
    done(removed);
  });
}

void Council::send(const std::string& server_id, Request request, std::shared_ptr<Responder> responder) {
  request.relayed = true;
  roster_.send(server_id, std::move(request), std::move(responder));
}

}  // namespace berth::peers
