# Which of the generator's categories each of Sweet Home 3D's models belongs to. The first pattern that matches the
# whole of a model's name, in lower case, decides. A model that none matches is a kind of its own.
categories:
  unused: "arrow.*|parking.*|pedestrian crossing|rail.*|.*pool|.*rug|.*carpet|.*mat|tatami|bill .*|.*plug|.*switch|\
    .*socket|.*door.*(?<!cabinet)|.*window.*|elevator|box|white board|contemporary.*|lying.*|ring|pencil|ruler|keys|\
    .*under snow|concrete sidewalk"
  sofa: .*sofa.*|.*couch|.*armchair.*|futon
  stool: .*stool|bar chair|puff|piano bench
  chair: .*chair.*|class seat
  bench: (painted |concrete )?bench|.*bank
  desk: .*desk|desk table|technical table|workbench|dressing table
  table: (?!pool|football|changing|bedside).*table( on trestles| with tablecloth)?
  bookcase: .*bookcase|(vertical )?shelves
  wall_cabinet: .*upper.*cabinet|glass door cabinet
  cabinet: .*cabinet|wardrobe|cupboard|chest|dresser.*|bedside table|tv stand|island|safe
  bed: (?!bunk|mezzanine|baby).*bed|air mattress
  fridge: .*fridge|refrigerator
  toilet: toilets unit|bidet
  basin: .*basin|.*vanity|small lavatory
  bathtub: .*bath|.*bathtub
  radiator: radiator
  curtain: .*curtain
  bin: dustbin|.*trash ?can|recycling bin|clothes basket
  pole: street lamp|street light|park light|classic lamppost
  light: fluorescent.*|ceiling lamp|hanging light|pendant lamp|track lights
  lamp: (desk |little |pedestal vase )?lamp
  tree: .*(palm|coconut) tree|acacia|copper beech|cypress|.*maple|peach blossom|pine|poplar
  bush: bush|.*hedge
  plant: .*plant|ficus|bamboo|yucca|bonsai tree|spathiphyllum|orchids|tulips|flowers|white lily
  fence: fence|.*railing
  monitor: apple imac.*|tv|tv 16:9
  laptop: laptop|apple ibook
  bag: backpack|handbag|briefcase
  carton: .*cardboard box|crate
  pallet: pallet
  barrel: barrel
  cone: cone
  mug: coffee cup|coffee mug|cup
  bottle: .*bottle|flacon
  person: (holding |mannequin )?(male|female|boy|girl)
  sitter: sitting.*
  bicycle: bicycle|bike|scooter|yamaha.*
  forklift: fork lift
  truck: .*bus|truck|van
  car: chevrolet|concept sedan.*|ford.*|peugeot.*|renault.*|suv|seat leon|smart car|vw.*

# These models stand where their category does, and are learned under another name.
labels:
  person: sitting.*
