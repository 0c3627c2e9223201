#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "peers/directory.hpp"
#include "peers/dispatcher.hpp"
#include "peers/membership.hpp"
#include "peers/node_relay.hpp"
#include "replication/upkeep.hpp"
#include "server/server.hpp"

namespace berth::peers {

// One server among the others: finds them, joins their log, has the Server lead or follow, and stands in
// front of its API and its clients. A server that has a database serves from that until others come, and
// then moves the state to etcd.
class Council final : public Directory {
 public:
  // `server` has been started, on its database or on none. `api` is its router.
  Council(Settings settings, Record record, server::Server& server, Handler api, Dialer& dialer, Site& site);
  ~Council() override;

  void handle(Request request, std::shared_ptr<Responder> responder);
  void accept_node(std::unique_ptr<Link> link) { nodes_.accept(std::move(link)); }
  void accept_peer(std::unique_ptr<Link> link) { roster_.accept(std::move(link)); }

  // Until then the Server is empty, and what it says of tokens or services means nothing.
  bool has_state() const;
  bool has_cluster() const { return !record_.charter.cluster.empty(); }

  // Whether it would like to hear of more servers, and the serf addresses of some.
  bool is_searching() const;
  void suggest(const std::vector<std::string>& addresses);

  // Hands over the leadership and ends its member; if `for_good`, after it has given up its vote. `done`
  // runs within a few seconds.
  void stop(bool for_good, std::function<void()> done);

  std::vector<Listing> list() const override;
  std::string obstacle() const override;
  void join(const std::string& address, Done done) override;
  void remove(const std::string& server_id, bool forget, Done done) override;
  void send(const std::string& server_id, Request request, std::shared_ptr<Responder> responder) override;

 private:
  void answer(Request request, std::shared_ptr<Responder> responder);
  Status save(const Record& record);
  void visit_seeds();
  void on_roster_changed();
  void review_soon();
  void review();
  void pass_on_standing();
  void tidy_roster(const std::vector<Listing>& all);
  void open_log(replication::EtcdMember& etcd);
  Status adopt(const WriteSource& base);
  bool may_found();
  void lead(SharedLog& log);
  void end_recovery(const Status& stored);
  void retire_database();
  void update_seat();

  Settings settings_;
  Record record_;
  server::Server& server_;
  Executor& executor_;
  Site& site_;
  bool is_alone_;
  bool is_stopping_ = false;
  bool is_review_due_ = false;
  Seat seat_;
  std::shared_ptr<Dispatcher> dispatcher_;
  NodeRelay nodes_;
  Roster roster_;
  Table table_;
  std::unique_ptr<Membership> membership_;
  std::optional<replication::Replica> replica_;
  std::deque<replication::Upkeep> upkeep_;
  std::map<std::string, Subscription> lookups_;  // By seed.
  std::set<std::string> resolving_;
  StringMap seed_faults_;  // By address, so that each is logged once.
  Subscription review_timer_;
  Subscription seed_timer_;
  Subscription stop_timer_;
  Lifetime lifetime_;
};

}  // namespace berth::peers
