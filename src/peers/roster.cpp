#include "peers/roster.hpp"

#include <algorithm>
#include <cctype>

#include "base/log.hpp"
#include "peers/rules.hpp"

namespace berth::peers {
namespace {

constexpr size_t most_peers = 64;
constexpr size_t id_length = 36;

// An ID becomes the name of a file, and a part of etcd's command line.
bool is_server_id(std::string_view id) {
  return id.size() == id_length &&
         std::ranges::all_of(id, [](unsigned char c) { return std::isxdigit(c) != 0 || c == '-'; });
}

// In a time that does not tell how much of it is right.
bool is_same_secret(std::string_view shown, std::string_view own) {
  unsigned difference = shown.size() == own.size() ? 0 : 1;
  for (size_t at = 0; at < std::min(shown.size(), own.size()); ++at) {
    difference |= static_cast<unsigned>(shown[at] ^ own[at]);
  }
  return difference == 0;
}

}  // namespace

Roster::Roster(Executor& executor, Dialer& dialer, Card own, Signer sign, Callbacks callbacks)
    : executor_(executor),
      dialer_(dialer),
      own_(std::move(own)),
      sign_(std::move(sign)),
      callbacks_(std::move(callbacks)) {}

void Roster::update(Card own) {
  if (own == own_) return;
  own_ = std::move(own);
  for (const auto& [id, entry] : entries_) {
    entry.line->hurry();
  }
  sweep_ = executor_.after(0s, [this] { drop_strangers(); });
}

std::vector<Peer> Roster::peers() const {
  std::vector<Peer> all;
  for (const auto& [id, entry] : entries_) {
    all.push_back({entry.card, entry.is_alive, executor_.now() - entry.heard, entry.twin});
  }
  return all;
}

const Card* Roster::find(const std::string& id) const {
  const auto entry = entries_.find(id);
  return entry == entries_.end() ? nullptr : &entry->second.card;
}

bool Roster::is_alive(const std::string& id) const {
  const auto entry = entries_.find(id);
  return entry != entries_.end() && entry->second.is_alive;
}

bool Roster::is_settled() const {
  return std::ranges::all_of(entries_, [](const auto& entry) { return entry.second.is_tried; });
}

void Roster::add(const Card& card) {
  if (card.id == own_.id || !is_server_id(card.id)) return;
  if (!entries_.contains(card.id) && entries_.size() >= most_peers) return;
  Entry& entry = entries_.try_emplace(card.id, Entry{.card = card, .heard = executor_.now()}).first->second;
  if (entry.line && (entry.is_alive || entry.line->address() == card.address)) {
    if (!entry.is_alive || entry.card != card) entry.line->hurry();
    return;
  }
  entry.card = card;
  entry.line = std::make_unique<Line>(
      executor_, dialer_, card.address,
      Line::Callbacks{std::bind_front(&Roster::greeting, this, card.address),
                      [this, &entry](const Result<Greeting>& answer) { return hear(entry, answer); }});
  callbacks_.changed();
}

void Roster::visit(const std::string& address, std::function<void(Status)> done) {
  Visit& visit = visits_[address];
  if (done) visit.waiting.push_back(std::move(done));
  if (visit.line) return;
  const auto heard = [this, &visit, address](const Result<Greeting>& answer) {
    visit.end = executor_.after(0s, [this, address, answer] { end_visit(address, answer); });
    return Status();
  };
  visit.line = std::make_unique<Line>(
      executor_, dialer_, address, Line::Callbacks{std::bind_front(&Roster::greeting, this, address), heard});
}

void Roster::end_visit(const std::string& address, const Result<Greeting>& answer) {
  const auto tell = [waiting = std::move(visits_.extract(address).mapped().waiting)](const Status& outcome) {
    for (const auto& waiter : waiting) {
      waiter(outcome);
    }
  };
  if (answer && answer->is_misaddressed && answer->card.address != address)
    return visit(answer->card.address, tell);
  tell(answer ? meet(*answer) : answer.error());
}

void Roster::accept(std::unique_ptr<Link> link) {
  const uint64_t id = ++last_caller_;
  const auto requested = [this, has_greeted = std::make_shared<bool>()](
                             Request request, std::shared_ptr<Responder> responder) {
    if (!request.relayed && request.target == Greeting::path) {
      const Result<Greeting> reply = answer(request);
      *has_greeted = reply && !reply->is_misaddressed;
      return reply_with(*responder, reply);
    }
    if (*has_greeted) return callbacks_.requested(std::move(request), std::move(responder));
    responder->send(error_response({ErrorKind::forbidden, "this port is for the cluster's servers"}));
  };
  callers_[id] = std::make_unique<protocol::Channel>(
      std::move(link),
      protocol::Channel::Callbacks{.received = [](const protocol::Message&) {},
                                   .requested = requested,
                                   .closed = [this, id](const Error&) { callers_.erase(id); }});
}

void Roster::send(const std::string& id, Request request, std::shared_ptr<Responder> responder) {
  if (is_alive(id)) return entries_.at(id).line->forward(std::move(request), std::move(responder));
  const Card* card = find(id);
  responder->send(error_response(make_error(ErrorKind::unavailable, "server {} does not answer",
                                            quote(card != nullptr ? card->name : id))));
}

Greeting Roster::greeting(const std::string& addressee) const {
  Greeting greeting{own_, addressee, sign_(addressee)};
  for (const auto& [id, entry] : entries_) {
    if (entry.is_alive) greeting.others[id] = entry.card.address;
  }
  return greeting;
}

Result<Greeting> Roster::answer(const Request& request) {
  const Result<Greeting> other = from_json<Greeting>(request.body);
  if (!other) return other.error();
  if (!check_proof(*other) && other->addressee != own_.address)
    return Greeting{.card = {.address = own_.address}, .is_misaddressed = true};
  if (const Status met = meet(*other); !met) return met.error();
  return greeting(other->card.address);
}

Status Roster::check_proof(const Greeting& other) const {
  if (other.is_misaddressed)
    return failure("the server there now has the address {}", quote(other.card.address));
  if (is_same_secret(other.proof, sign_(own_.address))) return {};
  return make_error(ErrorKind::forbidden, "the servers have different keys in server.encrypt");
}

Status Roster::meet(const Greeting& other) {
  if (Status proven = check_proof(other); !proven) return proven;
  if (other.card.id == own_.id) {
    if (other.card.address == own_.address) return {};
    return invalid("the servers at {} and {} have one ID, so one's data directory is a copy; empty it",
                   other.card.address, own_.address);
  }
  if (Status compatible = check_compatible(own_, other.card); !compatible) {
    if (complaints_.size() < most_peers && complaints_.insert(compatible.error().message).second)
      log::warn("{}", compatible.error().message);
    return compatible;
  }
  add(other.card);
  for (const auto& [id, address] : other.others) {
    if (id == own_.id || is_alive(id)) continue;
    const Card* known = find(id);
    if (known == nullptr) add({.id = id, .region = own_.region, .address = address});
    if (known != nullptr && known->address != address) visit(address);
  }
  return {};
}

Status Roster::hear(Entry& entry, const Result<Greeting>& answer) {
  const auto before = std::tuple(entry.card, entry.is_alive, entry.is_tried, entry.twin);
  const bool is_same_server = answer && answer->card.id == entry.card.id;
  // First, so that meeting it does not replace the line that is calling.
  entry.is_alive = is_same_server && check_proof(*answer) && check_compatible(own_, answer->card);
  entry.is_tried = true;
  if (entry.is_alive) {
    entry.card = answer->card;
    entry.heard = executor_.now();
  }
  entry.twin.clear();
  if (entry.is_alive && answer->others.contains(own_.id) && answer->others.at(own_.id) != own_.address)
    entry.twin = answer->others.at(own_.id);
  if (entry.is_alive && !std::get<1>(before))
    log::info("server {} at {} answers", quote(entry.card.name), entry.card.address);
  if (entry.is_alive && !std::get<1>(before) && entry.card.has_acls != own_.has_acls)
    log::warn("only one of this server and {} has acl.enabled; the other answers anybody",
              quote(entry.card.name));
  if (!answer && std::get<1>(before))
    log::warn("lost server {} at {}: {}", quote(entry.card.name), entry.card.address, answer.error().message);

  Status met = answer ? meet(*answer) : answer.error();
  if (met && !is_same_server) met = failure("another server has its address");
  if (before != std::tuple(entry.card, entry.is_alive, entry.is_tried, entry.twin)) callbacks_.changed();
  return met;
}

// A server that had no state may have met two clusters, and has now joined one.
void Roster::drop_strangers() {
  const auto is_stranger = [this](const auto& entry) {
    return !entry.second.card.name.empty() && !entry.second.card.cluster.empty() &&
           !check_compatible(own_, entry.second.card);
  };
  if (std::erase_if(entries_, is_stranger) > 0) callbacks_.changed();
}

}  // namespace berth::peers
