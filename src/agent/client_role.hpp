#pragma once

#include <memory>
#include <vector>

#include "agent/csi_plugins.hpp"
#include "agent/local_consul.hpp"
#include "agent/node_networks.hpp"
#include "agent/node_supplies.hpp"
#include "agent/node_volumes.hpp"
#include "agent/surroundings.hpp"
#include "api/router.hpp"
#include "client/artifacts.hpp"
#include "client/client.hpp"
#include "client/identity_backup.hpp"
#include "client/lease/lease_files.hpp"
#include "client/lease/peers.hpp"
#include "client/mount_points.hpp"
#include "client/prober.hpp"
#include "client/volume_interiors.hpp"

namespace berth::agent {

// A client with its storage, directories and drivers.
class ClientRole {
 public:
  // `agent_api` is what tasks reach by their sockets.
  Status start(const Surroundings& around, LocalConsul& consul, Handler agent_api);

  client::Client& client() { return *client_; }

  // What this node answers by itself. A server's requests meet only these, so none can come back to it.
  const api::Routes& routes() const { return router_.routes(); }

 private:
  Status open_parts(const Surroundings& around);

  api::Router router_;
  std::unique_ptr<Storage> storage_;
  std::unique_ptr<client::IdentityBackup> identity_backup_;
  std::unique_ptr<client::Directories> directories_;
  std::unique_ptr<client::DiskTransfers> disk_transfers_;
  std::vector<std::unique_ptr<drivers::Driver>> drivers_;
  std::unique_ptr<client::VolumeInteriors> volume_interiors_;
  NodeNetworks networks_;
  NodeVolumes volumes_;
  CsiPlugins plugins_;
  NodeSupplies supplies_;
  std::unique_ptr<client::MountPoints> mount_points_;
  std::unique_ptr<client::Artifacts> artifacts_;
  std::unique_ptr<client::Prober> prober_;
  std::unique_ptr<client::LeaseFiles> lease_files_;
  std::unique_ptr<client::Peers> peers_;
  std::unique_ptr<Dialer> dialer_;
  std::unique_ptr<client::Client> client_;
};

}  // namespace berth::agent
