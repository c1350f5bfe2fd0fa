// Photon showers in a lead-scintillator sampling calorimeter, 15 x 15 cells.
// usage: shashlik normal|inclined SEED EVENTS OUT
// OUT gets 230 float32 an event: 225 cell deposits [y][x] (GeV), energy (GeV), x, y (cm), theta_x, theta_y (rad).
#include <G4Box.hh>
#include <G4EmStandardPhysics.hh>
#include <G4Gamma.hh>
#include <G4LogicalVolume.hh>
#include <G4NistManager.hh>
#include <G4PVPlacement.hh>
#include <G4ParticleGun.hh>
#include <G4RunManager.hh>
#include <G4Step.hh>
#include <G4SystemOfUnits.hh>
#include <G4UserEventAction.hh>
#include <G4UserSteppingAction.hh>
#include <G4VModularPhysicsList.hh>
#include <G4VUserDetectorConstruction.hh>
#include <G4VUserPrimaryGeneratorAction.hh>
#include <Randomize.hh>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <string>

namespace {

constexpr int kCells = 15;
constexpr int kLayers = 66;
constexpr double kPitch = 4.04 * cm;
constexpr double kHalfWidth = kCells * kPitch / 2;
constexpr double kLead = 2 * mm;
constexpr double kTile = 4 * mm;

struct Shower {
  std::array<float, kCells * kCells> cells;
  float energy, x, y, theta_x, theta_y;
};

Shower shower;
const G4LogicalVolume* scintillator = nullptr;

G4LogicalVolume* slab(const char* material, double thickness) {
  auto* box = new G4Box(material, kHalfWidth, kHalfWidth, thickness / 2);
  return new G4LogicalVolume(box, G4NistManager::Instance()->FindOrBuildMaterial(material), material);
}

struct Detector : G4VUserDetectorConstruction {
  G4VPhysicalVolume* Construct() override {
    auto* world = slab("G4_Galactic", 1 * m);
    auto* lead = slab("G4_Pb", kLead);
    auto* tile = slab("G4_POLYSTYRENE", kTile);
    scintillator = tile;
    for (int layer = 0; layer < kLayers; ++layer) {
      const double front = layer * (kLead + kTile);
      new G4PVPlacement(nullptr, {0, 0, front + kLead / 2}, lead, "lead", world, false, layer);
      new G4PVPlacement(nullptr, {0, 0, front + kLead + kTile / 2}, tile, "tile", world, false, layer);
    }
    return new G4PVPlacement(nullptr, {}, world, "world", nullptr, false, 0);
  }
};

template <class Draw>
double draw_within(double low, double high, Draw draw) {
  for (;;) {
    if (const double value = draw(); value >= low && value <= high) return value;
  }
}

struct Gun : G4VUserPrimaryGeneratorAction {
  explicit Gun(bool inclined) : inclined(inclined) {}

  double energy() const {
    if (!inclined) return G4RandFlat::shoot(1., 100.);
    return draw_within(1, 100, [] { return std::exp(G4RandGauss::shoot(std::log(19.), 0.9)); });
  }
  double angle() const {
    if (!inclined) return 0;
    return draw_within(-0.3, 0.3, [] { return G4RandGauss::shoot(0, G4UniformRand() < 0.55 ? 0.055 : 0.15); });
  }
  void GeneratePrimaries(G4Event* event) override {
    const auto offset = [] { return static_cast<float>((G4UniformRand() - 0.5) * kPitch / cm); };
    shower = {{},       static_cast<float>(energy()), offset(),
              offset(), static_cast<float>(angle()),  static_cast<float>(angle())};
    gun.SetParticleEnergy(shower.energy * GeV);
    gun.SetParticlePosition({shower.x * cm, shower.y * cm, -1 * um});
    gun.SetParticleMomentumDirection(G4ThreeVector(std::tan(shower.theta_x), std::tan(shower.theta_y), 1).unit());
    gun.GeneratePrimaryVertex(event);
  }

  bool inclined;
  G4ParticleGun gun{G4Gamma::Definition()};
};

struct Readout : G4UserSteppingAction {
  void UserSteppingAction(const G4Step* step) override {
    const double deposit = step->GetTotalEnergyDeposit();
    if (deposit == 0 || step->GetPreStepPoint()->GetPhysicalVolume()->GetLogicalVolume() != scintillator) return;
    const auto middle = (step->GetPreStepPoint()->GetPosition() + step->GetPostStepPoint()->GetPosition()) / 2;
    const auto cell = [](double at) { return std::clamp(static_cast<int>((at + kHalfWidth) / kPitch), 0, kCells - 1); };
    shower.cells[cell(middle.y()) * kCells + cell(middle.x())] += static_cast<float>(deposit / GeV);
  }
};

struct Writer : G4UserEventAction {
  explicit Writer(const char* path) : out(path, std::ios::binary) {}
  void EndOfEventAction(const G4Event*) override {
    out.write(reinterpret_cast<const char*>(&shower), sizeof shower).flush();
  }
  std::ofstream out;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  G4Random::setTheSeed(std::stol(argv[2]));
  G4RunManager run;
  auto* physics = new G4VModularPhysicsList;
  physics->RegisterPhysics(new G4EmStandardPhysics(0));
  run.SetUserInitialization(new Detector);
  run.SetUserInitialization(physics);
  run.SetUserAction(new Gun(std::string(argv[1]) == "inclined"));
  run.SetUserAction(new Readout);
  run.SetUserAction(new Writer(argv[4]));
  run.Initialize();
  run.BeamOn(std::stoi(argv[3]));
}
