from famrun.model.actions import Action, Tool
from famrun.model.chain import GENESIS, digest, seal
from famrun.model.plain import JSONObject
from famrun.model.record import Mismatch, Record, Transcript
from famrun.model.scoring import Failure, Judgement
