#include "api/access/gate.hpp"

#include "api/access/passage.hpp"

namespace berth::api {
namespace {

class Doorkeeper {
 public:
  Doorkeeper(std::shared_ptr<Authority> authority, std::shared_ptr<Audit> audit)
      : authority_(std::move(authority)), audit_(std::move(audit)) {}

  void admit(const Route& route, const Call& call) {
    if (!authority_->is_enforcing())
      return audit_ ? pass(route, call, Ref<acl::Caller>()) : route.handle(call);
    if (route.capability.empty()) return pass(route, call, nobody_);
    authority_->identify(call.request(), lifetime_.guard([this, &route, call](const auto& caller) {
      pass(route, call, caller);
    }));
  }

 private:
  // `caller` is null where ACLs are off.
  void pass(const Route& route, const Call& call, const Result<Ref<acl::Caller>>& caller) {
    const auto access = std::make_shared<Access>(Access{caller ? *caller : nobody_});
    const auto passage = std::make_shared<Passage>(call.responder());
    const Call admitted = call.through(passage, access);
    if (audit_) {
      if (caller) access->namespace_ = namespace_of_object(route, admitted, authority_->whereabouts());
      Result<Audit::Completion> completion = audit_->begin(admitted, caller && *caller != nobody_);
      if (!completion) return call.fail(completion.error());
      passage->on_answer(*std::move(completion));
    }
    if (!caller) return admitted.fail(caller.error());
    const bool is_guarded = *caller && !route.capability.empty();
    if (const Status allowed = is_guarded ? authority_->authorize(route, admitted) : Status(); !allowed)
      return admitted.fail(allowed.error());
    route.handle(admitted);
    // A write that has been allowed is seen through.
    if (is_guarded && route.verb == Verb::get) supervise(route, call.through(nullptr, access), passage);
  }

  // `call` has no responder, so that this keeps no exchange alive.
  void supervise(const Route& route, const Call& call, const std::shared_ptr<Passage>& passage) {
    if (passage->is_over()) return;
    const auto judge =
        lifetime_.guard([this, &route, call, weak = std::weak_ptr(passage)](const auto& caller) {
          const auto open = weak.lock();
          if (!open) return;
          if (!caller) return open->close(caller.error());
          call.access()->caller = *caller;
          const Status allowed = authority_->authorize(route, call);
          allowed ? supervise(route, call, open) : open->close(allowed.error());
        });
    passage->hold(authority_->watch(*call.caller(), lifetime_.guard([this, call, judge] {
      authority_->identify(call.request(), judge);
    })));
  }

  std::shared_ptr<Authority> authority_;
  std::shared_ptr<Audit> audit_;
  Ref<acl::Caller> nobody_ = share(acl::Caller());
  Lifetime lifetime_;
};

}  // namespace

Gate make_gate(std::shared_ptr<Authority> authority, std::shared_ptr<Audit> audit) {
  return std::bind_front(&Doorkeeper::admit,
                         std::make_shared<Doorkeeper>(std::move(authority), std::move(audit)));
}

}  // namespace berth::api
