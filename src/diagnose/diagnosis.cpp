#include "diagnose/diagnosis.h"

#include "support/json.h"

namespace harrow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Effect, gone, lost)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Suspect, kind, name, removed, control, confirmed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(ClassPair, source, target, findings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Mode, outcome, findings, rows, pairs, suspects)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Weakness, kind, verdict, evidence, classes, patch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Diagnosis, model, findings, modes, weaknesses)

std::string diagnoses_json(const std::vector<Diagnosis>& diagnoses) {
  return json_text(nlohmann::json{{"models", diagnoses}});
}

}  // namespace harrow
