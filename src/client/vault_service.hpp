#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/fields.hpp"
#include "base/result.hpp"
#include "base/time.hpp"
#include "runtime/lifetime.hpp"
#include "tmpl/query.hpp"

namespace berth::client {

enum class LeaseKind : uint8_t {
  stored,  // Reading it again costs nothing, and gives the same unless somebody has changed it.
  renewable,
  expiring,  // Another is needed before it ends.
  rotating,  // Vault replaces it when it ends.
};
BOOST_DESCRIBE_ENUM(LeaseKind, stored, renewable, expiring, rotating)

// How long something from Vault is good for.
struct Term {
  LeaseKind kind = LeaseKind::stored;
  Duration ttl{};  // Zero if it has no end.
  bool operator==(const Term&) const = default;
};
BOOST_DESCRIBE_STRUCT(Term, (), (kind, ttl))

struct VaultCaller {
  std::string token;       // May be empty.
  std::string namespace_;  // Likewise.
};

struct VaultToken {
  std::string token;
  Term term;
};

struct VaultSecret {
  tmpl::Answer answer;
  Term term;
  std::string lease_id;
  std::string token;  // If the secret is itself one.
};

// Each `done` runs once, later, unless its subscription ends. An error of the kind `unavailable` means that
// Vault could not answer, as when it is sealed. Any other is its refusal, in its own words but without
// secrets.
class VaultService {
 public:
  template <class T>
  using Done = std::function<void(Result<T>)>;

  virtual ~VaultService() = default;

  // For a task that names none.
  virtual const std::string& default_namespace() const = 0;

  // An empty `role` stands for the default one.
  virtual Subscription log_in(const std::string& namespace_, const std::string& role, const std::string& jwt,
                              Done<VaultToken> done) = 0;
  virtual Subscription renew_token(const VaultCaller& caller, Done<Term> done) = 0;
  virtual Subscription renew_lease(const VaultCaller& caller, const std::string& lease_id, Duration increment,
                                   Done<Term> done) = 0;
  virtual Subscription fetch(const VaultCaller& caller, const tmpl::Query& query, Done<VaultSecret> done) = 0;
};

}  // namespace berth::client
