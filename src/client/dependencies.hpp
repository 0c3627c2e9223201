#pragma once

#include <string>
#include <vector>

#include "base/random.hpp"
#include "base/values.hpp"
#include "client/directories.hpp"
#include "client/releasable.hpp"
#include "drivers/driver.hpp"
#include "netaddr/interface.hpp"
#include "runtime/exchange.hpp"
#include "runtime/executor.hpp"
#include "runtime/link.hpp"
#include "runtime/storage.hpp"

namespace berth::client {

class Artifacts;
class ConsulReader;
class DiskTransfers;
class HostVolumes;
class IdentityBackup;
class LeaseFiles;
class MountPoints;
class Networks;
class Peers;
class PluginSites;
class Prober;
class ServiceRegistry;
class TaskFiles;
class TaskSockets;
class VaultService;
class VolumeInteriors;

// All that a client knows of the world. Whatever is referred to here outlives the client.
struct Dependencies {
  Executor& executor;
  Random& random;  // Also makes the node's secret.
  Storage& storage;
  Dialer& dialer;
  Directories& directories;
  // Disabled ones too: they may still have tasks from before.
  std::vector<drivers::Driver*> drivers;
  StringMap host_environment;
  std::string boot_id;
  Handler api;  // Answers the requests that a server passes on to this node.

  IdentityBackup* identity_backup = nullptr;  // Without it, a node that loses its storage joins as a new one.

  // Without one of these, the start of a task that needs it fails.
  Networks* networks = nullptr;
  HostVolumes* host_volumes = nullptr;
  MountPoints* mount_points = nullptr;
  VolumeInteriors* volume_interiors = nullptr;
  Artifacts* artifacts = nullptr;
  DiskTransfers* disk_transfers = nullptr;
  PluginSites* plugin_sites = nullptr;
  TaskFiles* task_files = nullptr;
  VaultService* vault = nullptr;

  TaskSockets* task_sockets = nullptr;                 // Without it, tasks have no task API.
  ConsulReader* consul_reader = nullptr;               // Without it, templates that read Consul wait.
  netaddr::Interfaces (*list_interfaces)() = nullptr;  // For templates. It may block, and runs on any thread.

  Prober* prober = nullptr;           // Without it, checks over the network fail.
  ServiceRegistry* consul = nullptr;  // Without it, services of that provider are not registered.

  // Without both, the node keeps no lease and vouches for none.
  LeaseFiles* lease_files = nullptr;
  Peers* peers = nullptr;

  // Holds a directory for each CSI plugin, named by its ID. What a plugin mounts there shows on the node.
  std::string csi_volumes_dir;
  std::vector<Releasable*> to_release;  // In this order.
};

}  // namespace berth::client
