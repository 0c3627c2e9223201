#include "peers/node_relay.hpp"

#include "protocol/codec.hpp"

namespace berth::peers {
namespace {

// Less than a client waits for its welcome, so that it is told why and does not grow more patient.
constexpr Duration hold_for_leader = 2s;
constexpr Duration time_to_read_refusal = 1s;

}  // namespace

void NodeRelay::set_seat(Seat seat) {
  if (seat == seat_) return;
  seat_ = std::move(seat);
  std::erase_if(passages_, [](const auto& entry) { return entry.second.leader != nullptr; });
  for (auto& [id, passage] : passages_) {
    passage.step = executor_.after(0s, [this, id = id] { route(id); });
  }
}

void NodeRelay::accept(std::unique_ptr<Link> link) {
  passages_[++last_id_].node = std::move(link);
  route(last_id_);
}

void NodeRelay::route(uint64_t id) {
  Passage& passage = passages_.at(id);
  if (seat_.kind == Seat::Kind::elsewhere) {
    passage.step = dialer_.dial(seat_.rpc_address, [this, id](Result<std::unique_ptr<Link>> leader) {
      leader ? join(id, *std::move(leader)) : void(passages_.erase(id));
    });
  } else if (seat_.kind == Seat::Kind::vacant) {
    passage.step = executor_.after(hold_for_leader, [this, id, &passage] {
      passage.node->send(protocol::encode(protocol::Refusal{"the cluster has no leader"}));
      passage.step = executor_.after(time_to_read_refusal, [this, id] { passages_.erase(id); });
    });
  } else {
    local_(std::move(passages_.extract(id).mapped().node));
  }
}

void NodeRelay::join(uint64_t id, std::unique_ptr<Link> leader) {
  Passage& passage = passages_.at(id);
  passage.leader = std::move(leader);
  const auto closed = [this, id](const Error&) { passages_.erase(id); };
  passage.node->start({std::bind_front(&Link::send, passage.leader.get()), closed});
  passage.leader->start({std::bind_front(&Link::send, passage.node.get()), closed});
}

}  // namespace berth::peers
