"""The tables of Rdatasets on which the checks are measured. Their kinds are model-labelled.

Each entry is the R package, the table and the label. The rows stay in their published order.
"""

# The checks' thresholds were chosen with these tables, and with the panels and series below.
ORDINARY_USED_IN_DESIGN = """
    AER/Affairs/affairs AER/BankWages/job AER/CASchools/read AER/CPS1985/wage AER/CPS1988/wage
    AER/CPSSW04/earnings AER/CollegeDistance/education AER/CreditCard/card AER/DoctorVisits/visits
    AER/GSOEP9402/school AER/HMDA/deny AER/HealthInsurance/insurance AER/HousePrices/price
    AER/Journals/subs AER/MASchools/score4 AER/Medicaid1986/visits AER/NMES1988/visits
    AER/PSID1976/participation AER/PhDPublications/articles AER/RecreationDemand/trips
    AER/ResumeNames/call AER/SmokeBan/smoker AER/SwissLabor/participation COUNT/medpar/died
    DAAG/ais/sex DAAG/spam7/yesno Ecdat/Benefits/ui Ecdat/BudgetUK/wfood Ecdat/Bwages/wage
    Ecdat/Computers/price Ecdat/Diamond/price Ecdat/Doctor/doctor Ecdat/Fair/nbaffairs
    Ecdat/Fishing/mode Ecdat/HI/whi Ecdat/Heating/depvar Ecdat/Mroz/work Ecdat/Schooling/lwage76
    Ecdat/Tobacco/stobacco Ecdat/Workinghours/hours ISLR/Auto/origin ISLR/Caravan/Purchase
    ISLR/Carseats/Sales ISLR/College/Private ISLR/Credit/Balance ISLR/Default/default
    ISLR/Hitters/League ISLR/OJ/Purchase ISLR/Wage/jobclass MASS/Aids2/status MASS/Boston/medv
    MASS/Cars93/Type MASS/GAGurine/GAG MASS/Insurance/Claims MASS/Melanoma/status MASS/Pima.te/type
    MASS/Pima.tr/type MASS/UScereal/shelf MASS/biopsy/class MASS/birthwt/low MASS/cats/Sex
    MASS/cpus/perf MASS/crabs/sp MASS/fgl/type MASS/mcycle/accel MASS/quine/Days MASS/survey/Sex
    MASS/synth.te/yc MatchIt/lalonde/treat Stat2Data/FirstYearGPA/GPA Stat2Data/Hawks/Species
    Stat2Data/ICU/Survive Stat2Data/Pulse/Sex carData/Arrests/released carData/BEPS/vote
    carData/Chile/sex carData/Cowles/volunteer carData/Davis/sex carData/Mroz/lfp
    carData/Prestige/prestige carData/SLID/wages carData/Salaries/rank
    carData/TitanicSurvival/survived carData/UN/group carData/WVS/poverty carData/Wells/switch
    carData/Womenlf/partic datasets/faithful/waiting datasets/infert/case datasets/iris/Species
    datasets/quakes/mag dslabs/heights/sex dslabs/olive/region ggplot2/diamonds/price
    modeldata/Sacramento/price modeldata/ad_data/Class modeldata/ames/Sale_Price
    modeldata/attrition/Attrition modeldata/biomass/HHV modeldata/cells/class
    modeldata/concrete/compressive_strength modeldata/credit_data/Status modeldata/hpc_data/class
    modeldata/lending_club/Class modeldata/meats/fat modeldata/mlc_churn/churn
    modeldata/parabolic/class modeldata/scat/Species modeldata/stackoverflow/Remote
    modeldata/two_class_dat/Class modeldata/wa_churn/churn openintro/babies/bwt openintro/bdims/sex
    openintro/email/spam openintro/hsb2/prog openintro/mlb/salary openintro/ncbirths/weight
    openintro/possum/sex palmerpenguins/penguins/sex psych/bfi/gender psych/sat.act/gender
    survival/flchain/death survival/gbsg/status survival/mgus2/death survival/nwtco/rel
    survival/pbc/status survival/rotterdam/death survival/veteran/status wooldridge/bwght/bwght
    wooldridge/card/lwage wooldridge/ceosal1/salary wooldridge/crime1/narr86 wooldridge/gpa2/colgpa
    wooldridge/hprice2/price wooldridge/k401k/prate wooldridge/k401ksubs/e401k
    wooldridge/sleep75/sleep wooldridge/smoke/cigs wooldridge/wage1/wage wooldridge/wage2/wage
"""
# These were listed only after the thresholds were fixed.
ORDINARY_FRESH = """
    AER/CPSSW8/earnings AER/CPSSWEducation/earnings AER/Fertility2/morekids AER/GSS7402/kids
    AER/Parade2005/earnings DAAG/frogs/pres.abs DAAG/nsw74psid1/trt Ecdat/BudgetFood/wfood
    Ecdat/Clothing/tsales Ecdat/MedExp/med Ecdat/Mode/choice Ecdat/Participation/lfp
    Ecdat/Somerville/visits Ecdat/Treatment/treat Ecdat/UnempDur/spell Ecdat/VietNamI/pharvis
    Ecdat/Wages1/wage MASS/Pima.tr2/type MASS/VA/status MASS/anorexia/Treat MASS/cabbages/HeadWt
    MASS/gilgais/pH00 MASS/synth.tr/yc Stat2Data/Diamonds/TotalPrice Stat2Data/Titanic/Survived
    boot/channing/cens boot/urine/r carData/Adler/rating carData/Freedman/crime
    carData/Ginzberg/depression carData/Greene/decision carData/Leinhardt/infant
    carData/Ornstein/interlocks dslabs/brca/y mosaicData/HELPrct/substance
    mosaicData/SaratogaHouses/price mosaicData/Whickham/outcome openintro/births/weight
    openintro/fastfood/calories openintro/gpa_iq/gpa openintro/heart_transplant/survived
    openintro/mariokart/total_pr openintro/smoking/smoke rpart/kyphosis/Kyphosis rpart/stagec/pgstat
    wooldridge/affairs/affair wooldridge/apple/ecolbs wooldridge/beauty/wage
    wooldridge/charity/respond wooldridge/fertil2/children wooldridge/hprice1/price
    wooldridge/loanapp/approve wooldridge/meap93/math10 wooldridge/recid/cens wooldridge/vote1/voteA
"""
PANELS_WITH_A_NAMED_ID = """
    AER/Grunfeld/invest AER/PSID7682/union Ecdat/LaborSupply/lnhr HSAUR/epilepsy/seizure.rate
    MASS/bacteria/y MASS/epil/y datasets/Theoph/conc geepack/ohio/resp geepack/respiratory/outcome
    lme4/sleepstudy/Reaction nlme/Orthodont/distance nlme/Oxboys/height plm/EmplUK/emp
    plm/Males/union plm/Snmesp/n survival/cgd/status wooldridge/wagepan/union
"""
OTHER_PANELS_AND_SERIES = """
    AER/Fatalities/fatal AER/Guns/violent AER/Municipalities/expenditures AER/NaturalGas/consumption
    AER/USMacroG/unemp AER/USMacroSW/unemp AER/USSeatBelts/fatalities Ecdat/Capm/rfood
    Ecdat/Forward/usdbp Ecdat/Garch/dm Ecdat/Irates/r1 ISLR/Smarket/Direction ISLR/Weekly/Direction
    MASS/Sitka/size MASS/beav1/temp datasets/ChickWeight/weight datasets/EuStockMarkets/DAX
    datasets/Seatbelts/DriversKilled datasets/airquality/Temp datasets/beaver2/temp
    fpp2/elecdaily/Demand fpp2/elecdemand/Demand fpp2/uschange/Consumption
    gapminder/gapminder/lifeExp geepack/dietox/Weight ggplot2/economics/unemploy
    modeldata/Chicago/ridership nlme/BodyWeight/weight nlme/Milk/protein nycflights13/weather/temp
    plm/Cigar/sales plm/Crime/crmrte plm/Gasoline/lgaspcar plm/Produc/gsp plm/Wages/union
    wooldridge/intdef/i3 wooldridge/jtrain/grant
"""
