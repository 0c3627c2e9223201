#pragma once

#include <functional>
#include <map>
#include <string>

#include "client/supply/feed.hpp"
#include "client/supply/wallet.hpp"
#include "client/surroundings.hpp"

namespace berth::client {

// One task's lookups in Vault. They are not shared with other tasks, whose tokens may not allow the same and
// who must get credentials of their own.
class VaultSecrets {
 public:
  struct Callbacks {
    std::function<void()> denied;
    std::function<void()> replaced;  // is_replacing() may have become false.
  };

  VaultSecrets(Surroundings around, Wallet& wallet, std::string namespace_, Callbacks callbacks)
      : around_(around),
        wallet_(wallet),
        namespace_(std::move(namespace_)),
        callbacks_(std::move(callbacks)) {}

  // One listener for each query.
  Subscription follow(const tmpl::Query& query, Listener listener);

  // Call it when the task's token has changed. What was leased to the old one is fetched again.
  void replace_leases();
  // Likewise, everything.
  void replace_all();
  bool is_replacing() const;

 private:
  struct Lookup {
    Listener listener;
    int failures = 0;
    bool is_replacing = false;
    Subscription step;
  };
  using Lookups = std::map<tmpl::Query, Lookup>;

  VaultCaller caller() const;
  bool is_orphan(const HeldSecret& secret) const;
  void replace(Lookups::iterator lookup);
  void begin(Lookups::iterator lookup);
  void schedule(Lookups::iterator lookup, const Lease& lease);
  void fetch(Lookups::iterator lookup);
  void take(Lookups::iterator lookup, const VaultCaller& asker, Timestamp asked_at,
            Result<VaultSecret> secret);
  void renew(Lookups::iterator lookup);
  void retry(Lookups::iterator lookup, void (VaultSecrets::*step)(Lookups::iterator));

  Surroundings around_;
  Wallet& wallet_;
  std::string namespace_;
  Callbacks callbacks_;
  Lookups lookups_;
};

}  // namespace berth::client
