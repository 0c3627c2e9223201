#include "agent/server_site.hpp"

#include <algorithm>
#include <filesystem>

#include "agent/agent_tls.hpp"
#include "agent/data_directory.hpp"
#include "agent/peer_settings.hpp"
#include "crypto/digest.hpp"
#include "crypto/key_file.hpp"
#include "crypto/openssl_crypto.hpp"
#include "etcd/arguments.hpp"
#include "etcd/client.hpp"
#include "host/record_files.hpp"
#include "net/sockets.hpp"
#include "store/persistence.hpp"

namespace berth::agent {
namespace {

constexpr std::string_view record_file = "server.json";
constexpr std::string_view key_file = "wrapping.key";
constexpr std::string_view recovery_file = "recover";
constexpr std::string_view member_directory = "etcd";
constexpr std::string_view member_data = "etcd/data";

bool is_present(const std::string& path) {
  std::error_code error;
  // If it cannot be told, opening it will say why.
  return std::filesystem::exists(path, error) || error;
}

// In place of what was put aside under that name before. That there is nothing to move is no error.
Status put_aside(const std::string& path, const std::string& aside) {
  if (!is_present(path)) return {};
  std::error_code error;
  std::filesystem::remove_all(aside, error);
  if (::rename(path.c_str(), aside.c_str()) != 0 ||
      !host::sync_directory(std::filesystem::path(path).parent_path())) {
    return failure("cannot move {} aside: {}", quote(path), errno_text());
  }
  return {};
}

}  // namespace

ServerSite::ServerSite(const Surroundings& around)
    : around_(around),
      config_(around.plan.config().server),
      crypto_(crypto::openssl_crypto(path_of(key_file))),
      is_recovery_wanted_(is_present(path_of(recovery_file))) {}

std::string ServerSite::path_of(std::string_view name) const {
  return fmt::format("{}/{}", config_.data_dir, name);
}

Result<peers::Record> ServerSite::load_record() const {
  const std::string path = path_of(record_file);
  const Result<std::string> text = host::read_record(path);
  if (!text && text.error().kind != ErrorKind::not_found) return text.error();
  if (!text && is_present(path_of(member_data)))
    return failure("{} is missing; to join as a new server, empty {}", quote(path), quote(config_.data_dir));
  if (!text) return peers::Record{.id = around_.random.uuid()};

  Result<peers::Record> record = from_json<peers::Record>(*text);
  if ((!record || record->id.empty()) && has_database())
    return failure("{} is damaged; remove that file, and the server goes on from its database", quote(path));
  if (!record || record->id.empty())
    return failure("{} is damaged; to join as a new server, empty {}", quote(path), quote(config_.data_dir));
  if (record->format > peers::record_format)
    return failure("{} was written by a later release of Berth, in format {}", quote(path), record->format);
  return record;
}

Status ServerSite::save(const peers::Record& record) {
  if (!around_.keeps_state) return {};
  return host::write_record(path_of(record_file), to_json(record), host::Survives::power_cut);
}

bool ServerSite::has_database() const {
  return is_present(path_of(database_file));
}

Result<Storage*> ServerSite::open_database(bool is_kept) {
  if (const Status made = make_directory(config_.data_dir, 0700); !made) return made.error();
  Result<std::unique_ptr<Storage>> opened =
      is_kept ? open_storage(
                    around_, config_.data_dir,
                    {.format_version = store::file_format_version, .large_tables = store::large_tables()})
              : sqlite::forgetful_storage(around_.loop);
  if (!opened) return opened.error();
  database_ = *std::move(opened);
  return database_.get();
}

Status ServerSite::retire_database() {
  database_.reset();
  const std::string path = path_of(database_file);
  const std::string aside = path_of("before-etcd.db");
  if (Status moved = put_aside(path + "-wal", aside + "-wal"); !moved) return moved;
  return put_aside(path, aside);
}

Result<std::string> ServerSite::key() {
  return crypto::ensure_key_file(path_of(key_file), crypto_->new_key());
}

Status ServerSite::replace_key(const std::string& key) {
  const std::string path = path_of(key_file);
  if (const Result<std::string> own = crypto::read_key_file(path); !own || *own != key) {
    if (Status moved = put_aside(path, path + ".replaced"); !moved) return moved;
  }
  const Result<std::string> kept = crypto::ensure_key_file(path, key);
  return kept ? Status() : kept.error();
}

std::string ServerSite::key_digest() {
  const Result<std::string> key = crypto::read_key_file(path_of(key_file));
  return key ? crypto::hex_digest(*key) : "";
}

Status ServerSite::end_recovery() {
  if (Status removed = host::remove_record(path_of(recovery_file)); !removed) return removed;
  if (!host::sync_directory(config_.data_dir))
    return failure("cannot sync {}: {}", quote(config_.data_dir), errno_text());
  is_recovery_wanted_ = false;
  return {};
}

Subscription ServerSite::resolve(const std::string& address,
                                 std::function<void(std::vector<std::string>)> done) {
  const auto look_up = [address] {
    std::vector<std::string> found;
    const Result<net::HostPort> named = net::parse_host_port(address);
    const auto all = named ? net::resolve(*named) : named.error();
    for (const net::SocketAddress& one : all ? *all : std::vector<net::SocketAddress>()) {
      found.push_back(to_string(net::to_host_port(one)));
    }
    return found;
  };
  auto lifetime = std::make_shared<Lifetime>();
  compute(around_.loop, look_up, lifetime->guard(std::move(done)));
  return Subscription([lifetime]() mutable { lifetime.reset(); });
}

Result<std::string> ServerSite::find_program() const {
  return etcd::find_program(config_.etcd.program.empty() ? "etcd" : config_.etcd.program);
}

Status ServerSite::check_etcd() const {
  if (config_.etcd.endpoints.empty()) {
    const Result<std::string> program = find_program();
    return program ? Status() : program.error();
  }
  const Result<std::vector<etcd::Endpoint>> endpoints = external_endpoints(config_.etcd);
  if (!endpoints) return endpoints.error();
  for (const etcd::Endpoint& endpoint : *endpoints) {
    if (!endpoint.tls) continue;
    if (const auto tls = endpoint.tls(); !tls) return tls.error().within("server.etcd");
  }
  return {};
}

Result<replication::EtcdMember*> ServerSite::open_etcd(const std::string& server_id) {
  if (etcd_) return etcd_.get();
  if (const Status usable = check_etcd(); !usable) return usable.error();
  server_id_ = server_id;
  std::vector<etcd::Endpoint> endpoints = *external_endpoints(config_.etcd);
  if (endpoints.empty()) {
    const std::string directory = path_of(member_directory);
    if (const Status made = make_directory(directory, 0700); !made) return made.error();
    auto switchboard = net::open_switchboard({.directory = directory,
                                              .own_socket = etcd::peer_socket(server_id),
                                              .password = peer_signer(config_)("etcd"),
                                              .door = std::bind_front(&AgentTls::peer_door, &around_.tls),
                                              .tls = around_.tls.rpc_client()});
    if (!switchboard) return switchboard.error();
    switchboard_ = *std::move(switchboard);
    endpoints = {{.socket_path = fmt::format("{}/{}", directory, etcd::client_socket)}};
  }
  if (config_.etcd.upkeep.value_or(true) && endpoints.size() > 1) {
    for (const etcd::Endpoint& endpoint : endpoints) {
      kept_.push_back(etcd::make_client(around_.loop, {endpoint}));
    }
  }
  etcd_ = etcd::make_client(around_.loop, std::move(endpoints));
  return etcd_.get();
}

std::vector<replication::EtcdMember*> ServerSite::members_to_keep() {
  std::vector<replication::EtcdMember*> members;
  for (const auto& member : kept_) {
    members.push_back(member.get());
  }
  if (members.empty() && (switchboard_ || config_.etcd.upkeep.value_or(true))) members.push_back(etcd_.get());
  return members;
}

void ServerSite::admit(Descriptor socket) {
  if (switchboard_) switchboard_->admit(std::move(socket));
}

void ServerSite::route(const StringMap& addresses) {
  std::map<std::string, net::HostPort> sockets;
  for (const auto& [id, address] : addresses) {
    if (const Result<net::HostPort> parsed = net::parse_host_port(address))
      sockets[etcd::peer_socket(id)] = *parsed;
  }
  switchboard_->route(std::move(sockets));
}

bool ServerSite::has_member_data() {
  return is_present(path_of(member_data) + "/member/wal");
}

// One copy is kept, in case the removal was a mistake.
Status ServerSite::discard_member_data() {
  if (has_member_data()) return put_aside(path_of(member_data), path_of(member_data) + ".removed");
  std::error_code error;
  std::filesystem::remove_all(path_of(member_data), error);
  if (error) return failure("cannot remove {}: {}", quote(path_of(member_data)), errno_text(error.value()));
  return {};
}

Status ServerSite::start_member(const peers::MemberStart& start, std::function<void(std::string)> ended) {
  const Result<std::string> program = find_program();
  if (!program) return program.error();
  // etcd does not replace the sockets that a killed one has left.
  for (const std::string& socket : {std::string(etcd::client_socket), etcd::peer_socket(server_id_)}) {
    ::unlink(fmt::format("{}/{}", path_of(member_directory), socket).c_str());
  }
  etcd::MemberOptions options{server_id_, start.cluster, start.members, start.is_recovery};
  options.election_time *= std::max<int64_t>(config_.consensus.raft_multiplier, 1);
  auto process = etcd::Process::start(around_.loop, *program, etcd::member_arguments(options),
                                      path_of(member_directory), std::move(ended));
  if (!process) return process.error();
  member_ = *std::move(process);
  return {};
}

void ServerSite::stop_member() {
  member_->stop();
}

}  // namespace berth::agent
