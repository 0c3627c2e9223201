#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.hpp"

// What `berth why` says of one thing.
namespace berth {

enum class SubjectKind : uint8_t { job, volume, plugin, node, deployment, allocation };
BOOST_DESCRIBE_ENUM(SubjectKind, job, volume, plugin, node, deployment, allocation)

struct Subject {
  SubjectKind kind = SubjectKind::job;
  std::string id;  // Empty where the caller may not read it, or where no single one is meant.
  std::string name;
  std::string namespace_;  // Empty for a node or a plugin.
};
BOOST_DESCRIBE_STRUCT(Subject, (), (kind, id, name, namespace_))

// From best to worst.
enum class Outlook : uint8_t {
  ok,
  waiting,  // It is under way, or is held on purpose.
  stuck,    // It keeps failing, or goes no further until something changes.
};
BOOST_DESCRIBE_ENUM(Outlook, ok, waiting, stuck)

struct CauseLink {
  Subject subject;
  std::string cause;  // A code for programs. docs/why.md lists them.
  std::string text;
  std::vector<std::string> detail;
};
BOOST_DESCRIBE_STRUCT(CauseLink, (), (subject, cause, text, detail))

struct Advice {
  std::string text;
  std::string command;  // May be empty.
  bool operator==(const Advice&) const = default;
};
BOOST_DESCRIBE_STRUCT(Advice, (), (text, command))

struct Explanation {
  Subject subject;
  Outlook verdict = Outlook::ok;
  std::vector<CauseLink> chain;  // From the subject to the root cause. Never empty.
  std::string next;
  std::vector<Advice> advice;
};
BOOST_DESCRIBE_STRUCT(Explanation, (), (subject, verdict, chain, next, advice))

}  // namespace berth
