"""The words by which a person's name is told from a place's or a firm's, in lower case and with no accents.

The lists are model-written, and hold common names in Latin script. No list is whole.
"""

# Given names that are seldom anything else.
GIVEN = frozenset(
    """
    aaliyah aarav aaron abdul abdullah abigail abraham adam adebayo adel aditya adrian adriana agata agnes agnieszka
    ahmad ahmed aidan aiden aisha ajay akira alain alan alberto aleksandr aleksandra alejandra alejandro alessandra
    alessandro alex alexander alexandre alexei alexis alfie alfonso alfred ali alice alicia alina alison allison alvaro
    alyssa amal amanda amelia amelie amina amir amit amy ana ananya anastasia anders andre andrea andreas andrei andres
    andrew andrzej andy angela angelika angelo anil anita anja anjali ann anna anne annette annie anthony antje antoine
    anton antonia antonio arjun armando arthur arturo asha ashley ashok astrid audrey aurelie ava ayesha ayse barbara
    barry beata beatrice beatriz becky ben benjamin bernadette bernard bernd beth bethany betty beverly bianca bilal
    billy birgit bjorn bob bobby bogdan bonnie boris brandon brenda brendan brian bridget brigitte bruce bruno bryan
    caitlin caleb callum camila camille carl carla carlo carlos carmen carol carole caroline carolyn carrie catherine
    cathy cecilia celine cesar chantal charles charlie cheryl chiara chinedu chloe chris christina christine christoph
    christophe christopher ciara cindy claire clara claude claudia claudio colin colleen connie connor craig cristina
    curtis cynthia damian dan daniel daniela danielle danny dariusz darren dave david davide debbie deborah debra deepak
    denis denise dennis derek diana diane didier diego dieter dimitri dirk dmitri dmitry dolores dominic dominique
    donald donna doris dorota dorothy douglas dylan eddie edith eduardo edward edwin eileen ekaterina elaine eleanor
    elena eleni eli elias elif elijah elisa elisabeth elise elizabeth ella ellen ellie elsa elzbieta emeka emil emilia
    emilie emilio emily emma emmanuel emre enrique eric erica erik erika erin ernest ernesto esther ethan eugene eva
    evan evelyn ewa fabian fabio farah fatima fatma federico felipe felix fernanda fernando filip fiona florian frances
    francesca francesco francis francisco francois francoise franz fred frederic frederick freya gabriel gabriela
    gabriele gail gareth gary gavin gemma geoffrey georg george gerald gerard gerhard gillian gina giorgio giovanna
    giovanni giulia giuseppe gloria gordon graham greg gregory greta grzegorz guadalupe guillaume guillermo gustavo
    hamza hana hanna hannah hans harold harriet harry haruto hasan hassan hector heidi heike heinz helen helena helene
    helga helmut henri henrik henry hilary hiroshi holger howard hugh hugo hussein ian ibrahim ida ignacio igor imran
    ines ingrid irene irina isaac isabel isabella isabelle ismail ivan ivana jacob jacqueline jacques jaime jake jakob
    jakub jamal james jamie jane janet janice jared jasmine jason javier jean jeanne jeff jeffrey jennifer jenny jens
    jeremy jerome jerry jesse jessica jill jim jimmy joan joana joanna joanne joao joe joel johan johann johanna
    johannes john johnny jon jonas jonathan jorg jorge jose josef joseph josephine josh joshua joyce juan juana judith
    judy julia julian julie julien julio jurgen justin kamal karen karim karin karl katarina katarzyna kate katharina
    katherine kathleen kathryn kathy katie katrin kayla keith ken kenji kenneth kerry kerstin kevin khadija khalid
    kimberly kirsten klaus kofi kristen kristin kristina krzysztof kurt kwame kyle lakshmi larry lars laura lauren
    laurent layla lea leah leila lena leo leon leonard leonardo lesley leslie liam lillian linda lindsay lisa liz
    lorenzo lori lorraine louis louise luca lucas lucia lucie lucy luigi luis luisa lukas lukasz luke lydia lynn maciej
    magdalena mahmoud malcolm malgorzata manfred manoj manuel manuela marc marcel marcin marco marcos marcus marek
    margaret maria mariam marian marianne marie marilyn mario marion mariusz markus marta martha martin martina marvin
    mary maryam massimo mateo mateusz mathieu matt matteo matthew matthias maureen maurice megan mehmet mei melanie
    melissa mia michael michaela michal michel michele michelle miguel mike mikhail milan miriam mohamed mohammad
    mohammed molly monica monika monique muhammad murat mustafa nadia nadine nancy naomi natalia natalie natasha
    nathalie nathan neha neil ngozi nicholas nick nicola nicolas nicole nigel nikhil nikolai nikos nina noah nora norma
    norman olaf oleg olga oliver olivia olivier omar oscar owen pablo pamela paola paolo pascal patricia patrick paul
    paula pauline paulo pavel pawel pedro peggy pete peter petra phil philip philipp philippe phillip phyllis pierre
    pieter pietro pilar piotr pooja priya quentin quinn rachel rafael rahul raj rajesh ralf ralph ramesh ramon randy
    raquel rashid raul ravi raymond rebecca regina renate rene ricardo riccardo richard rick rita robert roberta roberto
    rodney rodrigo roger rohan roland ronald rosa rosemary roy ruben rudolf russell ruth ryan sabine sabrina sally salma
    salvatore sam samantha samir samira samuel sandra sandrine sanjay sara sarah scott sean sebastian sebastien sergei
    sergey sergio shane shannon sharon shaun shawn sheila shirley silvia simon simone siobhan sofia sonia sonja sophia
    sophie stacey stanislaw stanley stefan stefania stefanie stefano stella stephane stephanie stephen steve steven
    stuart sunil sunita suresh susan susana susanne suzanne sven svetlana sylvia sylvie takashi tamara tammy tanja tanya
    tara tariq tatiana ted teresa terry theo theodore theresa thierry thomas thorsten tiffany tim timothy tina tobias
    todd tom tomas tomasz tommy tony tracey tracy travis trevor tyler ulrich ulrike ursula usman uwe valentina valerie
    vanessa vera veronica veronique vicky victor vijay vikram viktor vincent vincenzo vivian vladimir walter wanda wayne
    wei wendy werner wilhelm willem william willie wojciech wolfgang xavier yasmin yolanda youssef yuki yulia yuri yusuf
    yves yvonne zachary zainab zeynep zoe zofia
    """.split()
)
# Given names that are also words or places. They count only beside a surname.
WORDLIKE = frozenset(
    """
    albert alexandra amber april art august austin bill charlotte chelsea christian daisy dale dawn dean don drew faith
    florence frank gene georgia glen grace grant guy hazel heather holly hope hunter iris ivy jack jackie jan jay jordan
    joy june kelly kim lawrence lee lewis lily logan madison marina mark mason max may morgan olive pat pearl penny ray
    rob robin rose ruby sandy sue summer sydney taylor victoria violet virginia warren will
    """.split()
)
SURNAMES = frozenset(
    """
    abbott adams ahmed alexander ali allen alvarez andersen anderson andersson bailey baker banerjee barker barnes bauer
    becker begum bell bennett bernard bianchi black brooks brown bryant burke burns butler byrne campbell carter
    castillo castro chan chapman chavez chen cheng choi clark clarke cohen cole coleman collins colombo cook cooper
    costa cox cruz das davies davis demir diaz dixon doe doyle dubois duncan dunn dupont durand edwards elliott ellis
    eriksson esposito evans fernandes fernandez ferrari ferreira fischer fisher flores ford foster fox fraser freeman
    garcia gardner gibson gomez gonzales gonzalez gordon graham grant gray green griffin griffiths gupta gutierrez hall
    hamilton hansen harris harrison hart harvey hassan hayes henderson hernandez hill hoffman hoffmann holmes horvath
    howard huang hughes hunt hunter hussain ibrahim ito ivanov ivanova jackson james jansen janssen jenkins jensen
    jimenez johansson johnson johnston jones kaur kaya kelly kennedy khan kim king klein knight kobayashi koch kovacs
    kowalska kowalski kruger kumar lam lambert larsen laurent lee lefebvre leroy lewis li lim lin liu lloyd lopez
    macdonald marshall martin martinez martins mason matthews mccarthy mcdonald mendoza meyer miller mills mitchell
    mohamed moore morales moreau moreno morgan morris morrison mueller muller murphy murray myers nagy nakamura nelson
    neumann nguyen nielsen nilsson novak nowak obrien oconnor okafor oliveira olsen olson oneill ortiz osullivan owens
    palmer parker patel patterson pearson pereira perez perry petersen peterson petit petrov pham phillips popescu popov
    porter powell price rahman ramirez ramos reddy reed reid reyes reynolds ricci richards richardson richter rivera
    roberts robertson robinson rodrigues rodriguez rogers romano romero ross rossi ruiz russell russo ryan sanchez
    sanders santos sato schmidt schmitt schneider schroder schulz schwarz scott shah sharma shaw silva simmons simpson
    singh smirnov smith sousa stevens stewart sullivan suzuki takahashi tan tanaka taylor thomas thompson thomson torres
    tran tucker turner vargas vasquez visser wagner walker wallace walsh wang ward watanabe watson webb weber wells
    wheeler white wilkinson williams wilson wolf wong wood wright wu xu yamamoto yang yilmaz young zhang zhao zhou
    zimmermann
    """.split()
)
# Surnames that also end the names of places, such as Chelsea Green.
PLACELIKE = frozenset("brooks ford green hall hill mills ward wells wood".split())
TITLES = frozenset("mr mrs ms miss mx dr prof herr frau mme mlle sra".split())
# What is named after a person has one of these before the name, or after it.
BEFORE_A_NAMESAKE = frozenset(
    """
    avenida avenue boulevard calle cape fort king lake mount piazza place plaza port prince princess queen rua rue saint
    san santa sao st ste via
    """.split()
)
AFTER_A_NAMESAKE = frozenset(
    """
    academy agency airport allee arena associates association authority av ave avenue bank bay beach blvd boulevard
    bridge building campus center centre church circle circus city clinic close co college commission company corp
    corporation council court crescent ct dock dr drive field fields foundation fund gallery garden gardens gate gmbh
    group grove harbor harbour heights highway hospital hotel house houses hwy inc institute island lake lane library
    limited line llc llp ln ltd mall market memorial museum park parkway partners pier pkwy pl place platz playground
    plaza plc rd road school services society sq square st stadium station strasse street ter terminal terrace theater
    theatre tower town trail trust tunnel university valley village walk way weg wharf yard
    """.split()
)
