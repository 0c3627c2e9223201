#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "client/supply/context.hpp"
#include "client/supply/identity_keeper.hpp"
#include "client/supply/notice.hpp"
#include "client/supply/supply.hpp"
#include "client/supply/vault_login.hpp"
#include "client/supply/vault_secrets.hpp"
#include "client/supply/wallet.hpp"

namespace berth::client {

// A task's identities and its Vault token, kept fresh and put where the task looks for them.
class Credentials {
 public:
  // `wallet` is open. `changed` runs later, whenever an answer below may be new.
  Credentials(const SupplyContext& context, Wallet& wallet, std::function<void()> changed);

  // Call it before a start.
  void refresh();

  // Whether all are held, and in their files.
  bool are_ready() const;
  // Whether a start would get what it lacks without the help of a server or a login that has been refused.
  bool could_start() const;
  // Whether they have been, though some may have lapsed since.
  bool were_shown() const { return has_shown_; }
  // Whether no file is being written, and no lease replaced.
  bool are_settled() const { return !is_writing_ && !secrets_.is_replacing(); }

  // As the task has been shown them.
  const StringMap& variables() const { return shown_.variables; }
  const Supplies& supplies() const { return shown_.supplies; }

  VaultSecrets& secrets() { return secrets_; }

 private:
  struct Showing {
    StringMap variables;
    Supplies supplies;
    std::map<std::string, TaskFile> files;  // By destination.
  };

  bool has_lapsed_identity() const;
  bool holds_all() const;
  Showing showing() const;
  void add_identity(Showing& showing, const HeldIdentity& held) const;
  void add_vault_token(Showing& showing, const std::string& token) const;
  void on_identities(const Status& status);
  void on_login(const Status& status);
  void publish();
  void on_published(const Showing& showing, const Status& status);

  const SupplyContext& context_;
  Wallet& wallet_;
  std::function<void()> changed_;
  std::string namespace_;
  IdentityKeeper identities_;
  std::optional<VaultLogin> login_;
  VaultSecrets secrets_;
  std::string leasing_token_;

  Showing shown_;
  bool has_shown_ = false;
  bool is_writing_ = false;
  Notice identity_trouble_{context_};
  Notice vault_trouble_{context_};
  Notice file_trouble_{context_};
  Subscription timer_;
  Lifetime lifetime_;
};

}  // namespace berth::client
