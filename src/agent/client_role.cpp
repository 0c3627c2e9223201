#include "agent/client_role.hpp"

#include <algorithm>
#include <filesystem>
#include <iterator>

#include <unistd.h>

#include "agent/agent_tls.hpp"
#include "agent/container_drivers.hpp"
#include "agent/failover.hpp"
#include "agent/process_drivers.hpp"
#include "api/client_routes.hpp"
#include "api/exec_routes.hpp"
#include "api/monitor_routes.hpp"
#include "api/snapshot_routes.hpp"
#include "api/statistics_routes.hpp"
#include "artifacts/fetcher.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "client/local_store.hpp"
#include "host/alloc_directories.hpp"
#include "host/cgroups.hpp"
#include "host/cloud_fingerprint.hpp"
#include "host/disk_transfers.hpp"
#include "host/identity_links.hpp"
#include "host/lease_files.hpp"
#include "host/mount_points.hpp"
#include "host/program.hpp"
#include "host/volume_interiors.hpp"
#include "net/http_client.hpp"
#include "net/links.hpp"
#include "probes/prober.hpp"
#include "runtime/descriptor.hpp"

namespace berth::agent {
namespace {

constexpr net::HttpClientOptions metadata_limits{
    .connect_time = 500ms, .total_time = 1s, .body_bytes = 1 << 20};

Result<Response> fetch_metadata(const std::string& base_url, const Request& request) {
  Result<net::HttpClient> service = net::HttpClient::create(base_url, metadata_limits);
  if (!service) return service.error();
  return service->send(request);
}

Result<Node> describe_node(const Plan& plan) {
  Node node = configured_node(plan);
  const host::FingerprintOptions options = fingerprint_options(plan);
  const host::Machine machine = host::inspect_machine(plan.config().client.alloc_dir);
  if (const Status found = host::fingerprint(machine, options, node); !found) return found.error();
  if (!plan.loaded.dev) {
    host::fingerprint_cloud({"/sys/class/dmi/id", host::agent_environment(), fetch_metadata}, options.filter,
                            node);
  }
  return node;
}

Result<std::string> find_shim() {
  std::error_code error;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return failure("cannot tell where berth is installed: {}", errno_text(error.value()));
  std::string shim = program.parent_path() / "berth-shim";
  if (::access(shim.c_str(), X_OK) != 0) {
    return failure("a client needs the program {}: {}; install it beside berth", quote(shim), errno_text());
  }
  return shim;
}

}  // namespace

Status ClientRole::open_parts(const Surroundings& around) {
  const config::ClientConfig& config = around.plan.config().client;
  const Result<std::string> shim = find_shim();
  if (!shim) return shim.error();
  const std::string cgroup_parent = client_settings(around.plan).cgroup_parent;
  if (std::ranges::count(split(cgroup_parent, '/'), "..") > 0) {
    return invalid("client.cgroup_parent cannot contain \"..\", as {} does", quote(config.cgroup_parent));
  }

  auto storage =
      open_storage(around, config.state_dir, {client::format_version, sqlite::OnDamage::start_empty});
  if (!storage) return storage.error();
  storage_ = std::move(*storage);
  if (around.keeps_state) identity_backup_ = host::make_identity_links(config.state_dir + "/identity");

  auto directories = host::open_alloc_directories(config.alloc_dir, around.loop);
  if (!directories) return directories.error();
  directories_ = std::move(*directories);
  disk_transfers_ = host::make_disk_transfers(*directories_, around.loop);

  const drivers::ShimHost shim_host{.shim_path = *shim,
                                    .boot_id = host::boot_id(),
                                    .cgroups = host::open_cgroups(cgroup_parent),
                                    .max_open_files = around.original_max_open_files};
  for (const auto make : {make_process_drivers, make_container_drivers}) {
    auto made = make(around, shim_host);
    if (!made) return made.error();
    std::ranges::move(*made, std::back_inserter(drivers_));
  }

  artifacts_ = artifacts::make_fetcher(artifact_settings(around.plan), around.loop, around.loop);
  std::error_code error;
  const std::filesystem::path state_dir = std::filesystem::canonical(config.state_dir, error);
  if (error) return failure("cannot find {}: {}", quote(config.state_dir), errno_text(error.value()));
  volume_interiors_ = host::make_volume_interiors(around.loop, state_dir / "subdirectories");
  peers_ = make_peers(around);
  if (host::shim_keeps_leases(*shim)) {
    lease_files_ = host::make_lease_files(state_dir / "leases", host::boot_id());
  } else if (std::filesystem::exists(state_dir / "leases/node", error)) {
    return failure("{} cannot be run or keeps no leases, and this node's tasks depend on theirs; upgrade it",
                   quote(*shim));
  } else {
    log::warn("client: {} keeps no leases, so volumes do not leave this node by themselves; upgrade it",
              quote(*shim));
  }
  prober_ = probes::make_prober(around.loop);
  dialer_ = net::make_dialer(around.loop, {}, around.tls.rpc_client());
  return {};
}

Status ClientRole::start(const Surroundings& around, LocalConsul& consul, Handler agent_api) {
  if (Status opened = open_parts(around); !opened) return opened;
  Result<Node> node = describe_node(around.plan);
  if (!node) return node.error();
  client::Dependencies dependencies{.executor = around.loop,
                                    .random = around.random,
                                    .storage = *storage_,
                                    .dialer = *dialer_,
                                    .directories = *directories_,
                                    .host_environment = host::agent_environment(),
                                    .boot_id = host::boot_id(),
                                    .api = std::bind_front(&api::Router::handle, &router_)};
  for (const auto& driver : drivers_) {
    dependencies.drivers.push_back(driver.get());
  }
  if (Status opened = volumes_.open(around, *node, dependencies); !opened) return opened;
  if (Status opened = networks_.open(around, *node, dependencies); !opened) return opened;
  if (Status opened = plugins_.open(around, dependencies); !opened) return opened;
  if (Status opened = supplies_.open(around, std::move(agent_api), *node, dependencies); !opened)
    return opened;
  consul.equip(around, *node, dependencies);
  mount_points_ = host::make_mount_points(around.loop);
  dependencies.mount_points = mount_points_.get();
  dependencies.identity_backup = identity_backup_.get();
  dependencies.volume_interiors = volume_interiors_.get();
  dependencies.artifacts = artifacts_.get();
  dependencies.lease_files = lease_files_.get();
  dependencies.peers = peers_.get();
  dependencies.prober = prober_.get();
  dependencies.disk_transfers = disk_transfers_.get();
  dependencies.to_release.push_back(volume_interiors_.get());
  dependencies.to_release.push_back(directories_.get());
  client_ = std::make_unique<client::Client>(client_settings(around.plan), std::move(*node),
                                             std::move(dependencies));
  volumes_.report_to(*client_);
  plugins_.serve(*client_);
  networks_.report_to(*client_, around);
  supplies_.report_to(*client_, around);
  router_.add(api::client_routes(*client_, around.loop));
  router_.add(api::exec_routes(*client_, around.loop, !around.plan.config().client.disable_remote_exec));
  router_.add({api::own_monitor_route(around.logs, around.loop)});
  router_.add(api::snapshot_routes(*client_, *disk_transfers_));
  router_.add(api::statistics_routes(*client_, around.loop, around.plan.config().client.alloc_dir));
  if (Status started = client_->start(); !started) return started;
  add_local_plugin(around, *client_);
  return {};
}

}  // namespace berth::agent
