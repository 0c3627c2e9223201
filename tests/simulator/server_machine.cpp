#include "server_machine.hpp"

#include "api/server_routes.hpp"
#include "support/fake_crypto.hpp"

namespace berth::sim {

ServerMachine::ServerMachine(World& world, std::string name, std::string host, Process::Clock clock,
                             std::vector<std::string> hosts)
    : agent(world.timeline, std::move(name), clock),
      world_(world),
      endpoint_{std::move(host), agent},
      hosts_(std::move(hosts)),
      dialer_(world.network.dialer_for(endpoint_)) {}

void ServerMachine::start_agent(const server::Settings& settings) {
  if (server_) return;
  Network& network = world_.network;
  const bool is_alone = hosts_.size() == 1;
  network.power_on(host());
  agent.start();
  if (!is_alone) disk.clear();
  storage.emplace(agent, disk).latency = 1ms;
  const Handler api = std::bind_front(&api::Router::handle, &router_);
  server_.emplace(settings, agent, world_.random, *storage, share(testing::FakeCrypto()), api);
  router_.add(api::server_routes(*server_));
  BERTH_ASSERT(server_->start().ok());
  network.serve(host() + ":4646", endpoint_, std::bind_front(&ServerMachine::handle, this));
  if (is_alone)
    return network.listen(host() + ":4647", endpoint_, std::bind_front(&server::Server::accept, &*server_));

  if (record_.id.empty()) record_.id = world_.random.uuid();
  peers::Site& site = *this;
  council_.emplace(peer_settings(), record_, *server_, api, *dialer_, site);
  network.listen(host() + ":4647", endpoint_, std::bind_front(&peers::Council::accept_node, &*council_));
  network.listen(host() + ":4648", endpoint_, std::bind_front(&peers::Council::accept_peer, &*council_));
}

void ServerMachine::kill_agent() {
  agent.kill();
  council_.reset();
  router_ = {};
  server_.reset();
  member_.reset();
  storage.reset();
}

void ServerMachine::lose_etcd_data(bool whole) {
  kill_agent();
  member_data_ = {};
  if (!whole) return;
  record_ = {};
  key_.clear();
}

void ServerMachine::handle(Request request, std::shared_ptr<Responder> responder) {
  if (council_) return council_->handle(std::move(request), std::move(responder));
  if (server_) router_.handle(std::move(request), std::move(responder));
}

peers::Settings ServerMachine::peer_settings() const {
  peers::Settings settings{.card = {.name = agent.name(),
                                    .region = "global",
                                    .datacenter = "dc1",
                                    .address = host() + ":4648",
                                    .rpc_address = host() + ":4647",
                                    .expect = static_cast<int>(hosts_.size())}};
  for (const std::string& other : hosts_) {
    settings.seeds.push_back(other + ":4648");
  }
  return settings;
}

Status ServerMachine::save(const peers::Record& record) {
  if (agent.is_alive()) record_ = record;
  return {};
}

Result<std::string> ServerMachine::key() {
  if (key_.empty()) key_ = world_.random.uuid();
  return key_;
}

Status ServerMachine::replace_key(const std::string& key) {
  key_ = key;
  return {};
}

Subscription ServerMachine::resolve(const std::string& address,
                                    std::function<void(std::vector<std::string>)> done) {
  return agent.after(0s, std::bind_front(std::move(done), std::vector{address}));
}

Result<replication::EtcdMember*> ServerMachine::open_etcd(const std::string& server_id) {
  if (!member_)
    member_ = std::make_unique<EtcdCluster::Member>(world_.etcd, endpoint_, server_id, member_data_);
  return member_.get();
}

Status ServerMachine::discard_member_data() {
  member_data_ = {};
  return {};
}

Status ServerMachine::start_member(const peers::MemberStart& start, std::function<void(std::string)> ended) {
  member_ended_ = std::move(ended);
  member_->start(start);
  return {};
}

void ServerMachine::stop_member() {
  member_->stop();
  if (member_ended_) agent.post(std::bind_front(std::exchange(member_ended_, nullptr), "it was stopped"));
}

}  // namespace berth::sim
