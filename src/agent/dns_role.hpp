#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "agent/surroundings.hpp"
#include "client/catalog_cache.hpp"
#include "dns/name_server.hpp"
#include "net/listener.hpp"
#include "server/catalog.hpp"

namespace berth::agent {

// DNS for built-in services. Call one of the answer_from()s before the loop runs.
class DnsRole {
 public:
  // On no address at all, unless DNS is enabled.
  Status listen(const Surroundings& around);

  // `catalog` gives null while there is none to go by.
  void answer_from(std::function<const server::Catalog*()> catalog);
  void answer_from(Executor& executor, Handler cluster_api);

 private:
  dns::Directory directory_;
  std::optional<dns::NameServer> name_server_;
  std::optional<client::CatalogCache> cache_;
  std::vector<std::unique_ptr<net::Listener>> listeners_;
};

}  // namespace berth::agent
