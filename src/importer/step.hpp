#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "importer/inventory.hpp"

namespace berth::importer {

enum class Verdict : uint8_t {
  import,   // It can be written now.
  follows,  // It can be written once another step has taken effect.
  present,  // Berth has the same.
  differs,  // Berth has another of that name, which is kept.
  skipped,  // There is no need for it.
  held,     // The operator must do something first.
  refused,  // Berth would not take it.
  imported,
  failed,
};
BOOST_DESCRIBE_ENUM(Verdict, import, follows, present, differs, skipped, held, refused, imported, failed)

// What is to become of one of Nomad's objects. No text in it holds a secret.
struct Finding {
  std::string kind;
  std::string namespace_;
  std::string name;
  Verdict verdict = Verdict::import;
  std::vector<std::string> reasons;   // For the verdict.
  std::vector<std::string> warnings;  // What Berth would not honour.
};
BOOST_DESCRIBE_STRUCT(Finding, (), (kind, namespace_, name, verdict, reasons, warnings))

struct Step {
  Finding finding;
  // What to send, if the verdict is `import`. A variable's and a job's index is the one that Berth must have.
  std::variant<Namespace, NodePool, AclPolicy, AclRole, Variable, CsiVolume, HostVolume, JobRegisterRequest>
      object;

  // A later call outweighs an earlier one only if its verdict is graver.
  void judge(Verdict verdict, std::string reason);
};

struct Plan {
  std::vector<Step> steps;           // In an order in which they can be taken.
  std::vector<std::string> remarks;  // On what is not carried over at all.
};

struct Options {
  bool overwrite = false;
  bool with_jobs = true;
  bool exposes_variables = false;       // Those that Nomad's ACLs guard may go into a Berth without.
  std::vector<std::string> jobs;        // As ID or NAMESPACE/ID. Empty for all that run.
  std::vector<std::string> nodes_off;   // Nomad's, by name: the operator vouches that they write no more.
  std::vector<CsiVolume> volume_files;  // For the secrets and mount flags that Nomad's API withholds.
};

// For an object that Berth has too. Whether it is to be written all the same.
bool judge_existing(Step& step, bool is_same, bool overwrite);

}  // namespace berth::importer
