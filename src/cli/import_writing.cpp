#include "cli/import_writing.hpp"

#include <algorithm>

#include "cli/job_input.hpp"
#include "cli/variable_input.hpp"
#include "model/csi_messages.hpp"
#include "model/volume_rules.hpp"

namespace berth::cli {
namespace {

struct ImportWriter {
  const Api& api;

  Result<Reply> operator()(const Namespace& space) const {
    return api.put(Target("/v1/namespace"), to_json(space));
  }
  Result<Reply> operator()(const NodePool& pool) const {
    return api.put(Target("/v1/node/pools"), to_json(pool));
  }

  Result<Reply> operator()(const AclPolicy& policy) const {
    return api.put(Target("/v1/acl/policy") / policy.name, to_json(policy));
  }

  Result<Reply> operator()(const AclRole& role) const {
    const Target roles("/v1/acl/role");
    return api.put(role.id.empty() ? roles : roles / role.id, to_json(role));
  }

  Result<Reply> operator()(const Variable& variable) const {
    const Target target = variable_target(variable.path).with("cas", std::to_string(variable.modify_index));
    Result<Reply> reply = api.put(target, to_json(variable));
    // That refusal's body is the variable, items and all.
    if (!reply && reply.error().kind == ErrorKind::conflict)
      return invalid("it is locked in Berth, or has just changed");
    return reply;
  }

  Result<Reply> operator()(const CsiVolume& volume) const {
    // The API's own style leaves out secrets.
    return api.put(Target("/v1/volume/csi") / volume.id.text,
                   to_json(CsiVolumesMessage{.volumes = {volume}}, JsonStyle::stored));
  }

  Result<Reply> operator()(const HostVolume& volume) const {
    return api.put(Target("/v1/volume/host/register"), to_json(HostVolumeMessage{.volume = volume}));
  }

  Result<Reply> operator()(const JobRegisterRequest& request) const {
    return api.put(Target("/v1/jobs"), to_json(request));
  }
};

struct WithWarnings {
  std::string warnings;
};
BOOST_DESCRIBE_STRUCT(WithWarnings, (), (warnings))

}  // namespace

void take_step(const Api& berth, importer::Step& step) {
  const Result<Reply> reply =
      std::visit(ImportWriter{berth.in_namespace(step.finding.namespace_)}, step.object);
  if (!reply) return step.judge(importer::Verdict::failed, reply.error().message);
  step.finding.verdict = importer::Verdict::imported;
  const Result<WithWarnings> said = from_json<WithWarnings>(reply->body);
  std::vector<std::string>& known = step.finding.warnings;
  for (std::string& warning : new_warnings(said ? said->warnings : "", {})) {
    if (std::ranges::count(known, warning) == 0) known.push_back(std::move(warning));
  }
}

}  // namespace berth::cli
