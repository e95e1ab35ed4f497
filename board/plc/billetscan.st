(* Reads a billetscan box, acknowledges what it has taken over, and fires the paint guns by position.

   IEC 61131-3 Structured Text. It has run under the matiec compiler on a simulated line, and on no real PLC:
   test it on yours before you rely on it. docs/plc.md describes its use and its limits.

   Let your Modbus client read holding registers 0 to 123 (or 0 to 118) into Rx in one request, and write Tx to
   200 to 223 in one. Copy Rx in whole, never in the middle of a call. Call this block on every scan, at least
   once in 10 mm of travel. The box needs marks.gun_distance_mm and the default word order.

   Every position in this block is a distance past the line's reference point, and grows as the line advances:

       reference point                                   gun
              |      TailMm       OriginMm   LeadMm       |
       -------0--------[==============+========]----------+-------> travel
                                      |<- a mark's StartMm and EndMm count back from the origin *)

TYPE BilletscanPiece :                (* steel, as the barrier at the reference point saw it *)
STRUCT
    IsTracked : BOOL;                 (* FALSE if the entry is unused, or the steel is no longer where it was *)
    LeadMm : DINT;
    TailMm : DINT;                    (* 0 while the piece is passing the barrier *)
    ScanMm : DINT;                    (* travel in one scan, the greatest at either end *)
    Number : DINT;                    (* the latest one that the box gave it, or 0 *)
    IsIdentified : BOOL;              (* the box's first number for it cannot belong to another piece *)
    IsShifted : BOOL;                 (* it reached the gun earlier or later than the encoder predicted *)
    IsLongerThanVerdict : BOOL;       (* steel follows the end of billet Number, without a visible gap *)
END_STRUCT;
END_TYPE

TYPE BilletscanBillet :               (* steel, as the box numbered it *)
STRUCT
    Number : DINT;
    IsTracked : BOOL;
    Piece : INT;                      (* index into Pieces *)
    LagMm : DINT;                     (* the piece's LeadMm minus position_mm, when the number appeared *)
    IsWholePiece : BOOL;              (* its origin is the piece's leading edge *)
    IsPositionUncertain : BOOL;
    HasMarks : BOOL;
    HasVerdict : BOOL;
    LengthMm : DINT;                  (* from the verdict *)
    IsMissed : BOOL;
    IsReported : BOOL;
END_STRUCT;
END_TYPE

TYPE BilletscanMark :
STRUCT
    InUse : BOOL;
    IsStarted : BOOL;
    Billet : INT;                     (* index into Billets *)
    Head : UINT;                      (* 0 is every gun *)
    StartMm : DINT;
    EndMm : DINT;
END_STRUCT;
END_TYPE

FUNCTION BilletscanDint : DINT
VAR_INPUT
    High : WORD;
    Low : WORD;
END_VAR
    BilletscanDint := DWORD_TO_DINT(SHL(WORD_TO_DWORD(High), 16) OR WORD_TO_DWORD(Low));
END_FUNCTION

(* Whether a difference between two measurements can put paint more than ToleranceMm from its flaw. Sampling the
   barrier and switching the gun cost ScanMm together. Sampling alone causes differences of up to ScanMm + 2. *)
FUNCTION BilletscanExceedsTolerance : BOOL
VAR_INPUT
    DifferenceMm : DINT;
    ScanMm : DINT;
    ToleranceMm : DINT;
END_VAR
    BilletscanExceedsTolerance := ScanMm > ToleranceMm OR ABS(DifferenceMm) > MAX(ToleranceMm - ScanMm, ScanMm + 2);
END_FUNCTION

FUNCTION_BLOCK Billetscan
VAR_INPUT
    Rx : ARRAY[0..123] OF WORD;
    TravelMm : DINT;                  (* the conveyor's encoder; it may wrap as a DINT does *)
    SteelAtReference : BOOL;          (* light barriers, at the reference point and at the gun *)
    SteelAtGun : BOOL;
    GunLeadMm : DINT;                 (* travel during the valve's delay *)
    Recipe : UINT;                    (* for the next billet; 0 if not used *)
    PieceId : ARRAY[0..15] OF WORD;   (* for the next billet, encoded as the box's plc.piece_id_* keys say *)
    LineSpeedMmS : UINT;
    ToleranceMm : DINT := 20;         (* paint that may be further from its flaw sets MarkMissed *)
END_VAR
VAR_OUTPUT
    Tx : ARRAY[0..23] OF WORD;
    Inspecting : BOOL;                (* while FALSE, do not count on the passing steel being inspected *)
    Gun : ARRAY[1..4] OF BOOL;        (* one for each head *)
    Billet : DINT;                    (* the box's number for the latest billet, or 0: store it in your tracking *)
    NewVerdict : BOOL;                (* for one scan *)
    VerdictBillet : DINT;
    VerdictGood : BOOL;               (* release a billet only on this. Store it when NewVerdict is TRUE *)
    MarkMissed : BOOL;                (* for one scan: paint is missing or may be misplaced. Divert that billet *)
    MissedBillet : DINT;
END_VAR
VAR CONSTANT
    (* Addresses, offsets and codes, named as in docs/registers.md *)
    STATUS_MAP_VERSION : INT := 2;
    STATUS_STATE : INT := 3;
    STATUS_HEARTBEAT : INT := 4;
    STATUS_BILLET : INT := 8;
    STATUS_POSITION_MM : INT := 10;
    STATUS_BOOT_COUNT : INT := 15;
    STATUS_GUN_DISTANCE_MM : INT := 17;
    ALARMS_ADDRESS : INT := 20;
    ALARM_SLOTS : INT := 6;
    ALARM_SIZE : INT := 12;
    ALARM_KIND : INT := 1;
    ALARM_BILLET : INT := 2;
    ALARM_START_MM : INT := 4;
    ALARM_END_MM : INT := 6;
    ALARM_HEAD : INT := 8;
    ALARM_FLAGS : INT := 10;
    ALARM_FURTHER_BILLETS : INT := 11;
    VERDICTS_ADDRESS : INT := 92;
    VERDICT_VERDICT : INT := 1;
    VERDICT_BILLET : INT := 2;
    VERDICT_LENGTH_MM : INT := 4;
    VERDICT_FLAGS : INT := 8;
    VERDICT_FURTHER_BILLETS : INT := 9;
    WRITE_ALARM_SEQUENCE : INT := 0;
    WRITE_VERDICT_SEQUENCE : INT := 1;
    WRITE_PLC_HEARTBEAT : INT := 2;
    WRITE_BILLET_PRESENT : INT := 3;
    WRITE_RECIPE : INT := 4;
    WRITE_LINE_SPEED_MM_S : INT := 5;
    WRITE_PIECE_ID : INT := 6;
    KIND_UNINSPECTED : WORD := 5;
    FLAG_OVERFLOW : WORD := 1;
    FLAG_TOO_LATE : WORD := 2;
    FLAG_POSITION_UNCERTAIN : WORD := 16;
END_VAR
VAR CONSTANT
    TABLE_SIZE : INT := 32;           (* of Pieces and Billets *)
    BACKLASH_MM : DINT := 5;          (* encoder jitter while the line stands *)
    DROPOUT_MM : DINT := 30;          (* a shorter gap at a barrier may be a dropout *)
    EDGE_SLACK_MM : DINT := 100;      (* how far ahead of the barrier the box may put a leading edge *)
    LENGTH_SLACK_MM : DINT := 200;    (* how much shorter than its piece a good billet may measure *)
    MAX_LAG_MM : DINT := 1000;        (* more than the travel while a response is on its way to Rx *)
    MAX_NUMBER_DELAY_MM : DINT := 2000;   (* from a leading edge until Rx shows its number *)
    MAX_STEP_MM : DINT := 1000;       (* a greater change of TravelMm in one scan is an encoder reset *)
    MAX_POSITION_MM : DINT := 1000000;    (* keeps all arithmetic far from the limits of a DINT *)
END_VAR
VAR
    Pieces : ARRAY[0..31] OF BilletscanPiece;     (* ring buffers *)
    Billets : ARRAY[0..31] OF BilletscanBillet;
    LatestPiece, LatestBillet : INT;
    Marks : ARRAY[0..255] OF BilletscanMark;
    LastTravelMm, BacklashMm : DINT;
    IsForward, WasSteelAtReference : BOOL;
    HasGap : BOOL;                    (* the latest piece has a gap that is a dropout or a billet's end *)
    GapStartMm, GapEndMm : DINT;
    GunGapMm : DINT;                  (* travel since SteelAtGun was TRUE *)
    GunDistanceMm : DINT;
    NextReportNumber, ReportCount : DINT;         (* a range of billet numbers still to report as missed *)
    LastHeartbeat, LastBootCount : WORD;
    Beat : UINT;
    Stalled, Stopped : TON;
END_VAR
VAR_TEMP
    Valid, IsArrival, IsSplit, IsGapOpen, IsNewNumber, IsVerdictWaiting, IsFlagged, IsAmbiguous : BOOL;
    IsOutside, IsLate, IsFiring : BOOL;
    i, g, Index, PieceIndex, AlarmIndex, VerdictIndex, Slot, Next, Vacant : INT;
    Number, AlarmNumber, VerdictNumber, FurtherBillets : DINT;
    StepMm, ScanMm, PositionMm, LengthMm, DifferenceMm, NearestMm, OriginMm, PaintMm, StartMm, EndMm : DINT;
    MissedFlags : WORD;
END_VAR

(* 1. The link. After an error a client keeps the old values or zeroes them. Neither passes both of these tests. *)
Valid := Rx[0] = 16#1234 AND Rx[1] = 16#5678 AND Rx[STATUS_MAP_VERSION] = 16#0001;
Stalled(IN := Rx[STATUS_HEARTBEAT] = LastHeartbeat, PT := T#500ms);
LastHeartbeat := Rx[STATUS_HEARTBEAT];
(* State 2, maintenance required, still gives valid results. *)
Inspecting := Valid AND NOT Stalled.Q AND (Rx[STATUS_STATE] = 16#0001 OR Rx[STATUS_STATE] = 16#0002);
IF Valid THEN
    GunDistanceMm := BilletscanDint(Rx[STATUS_GUN_DISTANCE_MM], Rx[STATUS_GUN_DISTANCE_MM + 1]);
END_IF;
MissedFlags := FLAG_OVERFLOW OR FLAG_TOO_LATE OR FLAG_POSITION_UNCERTAIN;

(* 2. Travel. This is the only arithmetic on TravelMm. The assignment truncates the difference to a DINT, also on
   a PLC that computes with 64 bits. *)
StepMm := TravelMm - LastTravelMm;
LastTravelMm := TravelMm;
IF StepMm > MAX_STEP_MM OR StepMm < -MAX_STEP_MM THEN
    StepMm := 0;
    FOR i := 0 TO TABLE_SIZE - 1 DO
        Pieces[i].IsTracked := FALSE;
    END_FOR;
END_IF;
IF StepMm <> 0 THEN
    IsForward := StepMm > 0;
END_IF;
ScanMm := MAX(StepMm, 0);
Stopped(IN := StepMm <= BacklashMm, PT := T#50ms);
BacklashMm := LIMIT(0, BacklashMm - StepMm, BACKLASH_MM);

FOR i := 0 TO TABLE_SIZE - 1 DO
    IF Pieces[i].IsTracked THEN
        Pieces[i].LeadMm := Pieces[i].LeadMm + StepMm;
        Pieces[i].TailMm := Pieces[i].TailMm + StepMm;
        (* Other steel may come in place of a piece that has backed out, or that a reversal does not bring back. *)
        Pieces[i].IsTracked := Pieces[i].LeadMm >= -DROPOUT_MM AND Pieces[i].LeadMm < MAX_POSITION_MM
            AND (SteelAtReference OR Pieces[i].LeadMm <= DROPOUT_MM OR Pieces[i].TailMm >= -DROPOUT_MM);
    END_IF;
END_FOR;
HasGap := HasGap AND Pieces[LatestPiece].IsTracked;
IF HasGap THEN
    GapStartMm := GapStartMm + StepMm;
    GapEndMm := GapEndMm + StepMm;
END_IF;

(* 3. The barrier at the reference point. An edge is put halfway between the two scans that enclose it. *)
IsArrival := FALSE;
IF IsForward AND SteelAtReference THEN
    IsArrival := NOT Pieces[LatestPiece].IsTracked OR Pieces[LatestPiece].TailMm - StepMm > DROPOUT_MM;
    IF IsArrival THEN
        HasGap := FALSE;
    ELSIF Pieces[LatestPiece].TailMm >= 0 THEN
        IF NOT WasSteelAtReference AND Pieces[LatestPiece].LeadMm > EDGE_SLACK_MM THEN
            HasGap := TRUE;
            GapStartMm := Pieces[LatestPiece].TailMm;
            GapEndMm := ScanMm / 2;
        END_IF;
        Pieces[LatestPiece].TailMm := 0;
    END_IF;
ELSIF IsForward AND WasSteelAtReference THEN
    Pieces[LatestPiece].TailMm := MIN(Pieces[LatestPiece].TailMm, ScanMm / 2);
    Pieces[LatestPiece].ScanMm := MAX(Pieces[LatestPiece].ScanMm, ScanMm);
END_IF;
WasSteelAtReference := SteelAtReference;

(* 4. A short gap ends a billet if the box begins a new one there, or ends one there. *)
Number := BilletscanDint(Rx[STATUS_BILLET], Rx[STATUS_BILLET + 1]);
PositionMm := LIMIT(-MAX_POSITION_MM, BilletscanDint(Rx[STATUS_POSITION_MM], Rx[STATUS_POSITION_MM + 1]), MAX_POSITION_MM);
IsNewNumber := Valid AND Number > 0
    AND (Number <> Billets[LatestBillet].Number OR Rx[STATUS_BOOT_COUNT] <> LastBootCount);
Slot := VERDICTS_ADDRESS;             (* verdicts come seldom, so the first slot is enough *)
IsVerdictWaiting := Valid AND Rx[Slot] <> 16#0000 AND Rx[Slot] <> Tx[WRITE_VERDICT_SEQUENCE];
VerdictNumber := BilletscanDint(Rx[Slot + VERDICT_BILLET], Rx[Slot + VERDICT_BILLET + 1]);
LengthMm := LIMIT(0, BilletscanDint(Rx[Slot + VERDICT_LENGTH_MM], Rx[Slot + VERDICT_LENGTH_MM + 1]), MAX_POSITION_MM);

IsGapOpen := HasGap AND (SteelAtReference OR GapEndMm - Pieces[LatestPiece].TailMm > DROPOUT_MM);
IsSplit := IsGapOpen AND IsNewNumber
    AND GapEndMm - PositionMm >= -EDGE_SLACK_MM AND GapEndMm - PositionMm <= MAX_LAG_MM
    AND (Pieces[LatestPiece].Number <> 0 OR Pieces[LatestPiece].LeadMm - PositionMm > MAX_LAG_MM);
IF IsGapOpen AND IsVerdictWaiting AND VerdictNumber = Pieces[LatestPiece].Number AND LengthMm > 0 THEN
    EndMm := Pieces[LatestPiece].LeadMm - LengthMm;
    IsSplit := IsSplit OR ABS(EndMm - GapStartMm) < MIN(LENGTH_SLACK_MM, ABS(EndMm - Pieces[LatestPiece].TailMm));
    HasGap := FALSE;
END_IF;

IF IsArrival OR IsSplit THEN
    Index := (LatestPiece + 1) MOD TABLE_SIZE;
    IF IsSplit THEN
        Pieces[Index] := Pieces[LatestPiece];
        Pieces[Index].LeadMm := GapEndMm;
        Pieces[LatestPiece].TailMm := GapStartMm;
    ELSE
        Pieces[Index].LeadMm := ScanMm / 2;
        Pieces[Index].TailMm := 0;
        Pieces[Index].ScanMm := ScanMm;
    END_IF;
    Pieces[Index].IsTracked := TRUE;
    Pieces[Index].Number := 0;
    Pieces[Index].IsIdentified := FALSE;
    Pieces[Index].IsShifted := FALSE;
    Pieces[Index].IsLongerThanVerdict := FALSE;
    LatestPiece := Index;
    HasGap := FALSE;
    (* Retire the oldest entry before it is reused, so that its remaining marks are reported. *)
    Pieces[(Index + 1) MOD TABLE_SIZE].IsTracked := FALSE;
END_IF;

(* 5. A new number. position_mm is too old to place paint, but it tells which piece the number belongs to: the
   latest one whose leading edge is not behind it. *)
IF IsNewNumber THEN
    PieceIndex := -1;
    IsAmbiguous := FALSE;
    FOR i := 1 TO TABLE_SIZE DO
        Index := (LatestPiece + i) MOD TABLE_SIZE;
        IF Pieces[Index].IsTracked AND Pieces[Index].LeadMm - PositionMm >= -EDGE_SLACK_MM
            AND Pieces[Index].TailMm - PositionMm <= MAX_LAG_MM THEN
            IF PieceIndex >= 0 THEN
                IsAmbiguous := NOT Pieces[PieceIndex].IsIdentified AND Pieces[PieceIndex].LeadMm - PositionMm <= MAX_LAG_MM;
            END_IF;
            PieceIndex := Index;
        END_IF;
    END_FOR;
    LastBootCount := Rx[STATUS_BOOT_COUNT];
    LatestBillet := (LatestBillet + 1) MOD TABLE_SIZE;
    Billets[(LatestBillet + 1) MOD TABLE_SIZE].IsTracked := FALSE;
    Billets[LatestBillet].Number := Number;
    Billets[LatestBillet].IsTracked := PieceIndex >= 0;
    Billets[LatestBillet].IsWholePiece := FALSE;
    Billets[LatestBillet].HasMarks := FALSE;
    Billets[LatestBillet].HasVerdict := FALSE;
    Billets[LatestBillet].LengthMm := 0;
    Billets[LatestBillet].IsMissed := FALSE;
    Billets[LatestBillet].IsReported := FALSE;
    IF PieceIndex >= 0 THEN
        Billets[LatestBillet].Piece := PieceIndex;
        Billets[LatestBillet].LagMm := Pieces[PieceIndex].LeadMm - PositionMm;
        (* A box that restarts in mid-billet gives the rest of the piece a second number. *)
        Billets[LatestBillet].IsWholePiece := Pieces[PieceIndex].Number = 0 AND NOT IsAmbiguous
            AND Billets[LatestBillet].LagMm <= MAX_LAG_MM;
        Pieces[PieceIndex].IsIdentified := Billets[LatestBillet].IsWholePiece;
        Pieces[PieceIndex].Number := Number;
        Pieces[PieceIndex].IsLongerThanVerdict := FALSE;
    END_IF;
    Billets[LatestBillet].IsPositionUncertain := NOT Billets[LatestBillet].IsWholePiece
        OR Billets[LatestBillet].LagMm < -ToleranceMm;
END_IF;

(* 6. Alarms up to the one that we are acknowledging are ours already. Once it has gone, write 0. *)
Next := 0;
FOR i := 0 TO ALARM_SLOTS - 1 DO
    Slot := ALARMS_ADDRESS + i * ALARM_SIZE;
    IF Rx[Slot] <> 16#0000 AND Rx[Slot] = Tx[WRITE_ALARM_SEQUENCE] THEN
        Next := i + 1;
    END_IF;
END_FOR;
IF Valid AND Next = 0 THEN
    Tx[WRITE_ALARM_SEQUENCE] := 16#0000;
END_IF;
Slot := ALARMS_ADDRESS + Next * ALARM_SIZE;
AlarmNumber := BilletscanDint(Rx[Slot + ALARM_BILLET], Rx[Slot + ALARM_BILLET + 1]);

AlarmIndex := -1;
VerdictIndex := -1;
FOR i := 1 TO TABLE_SIZE DO           (* oldest first, because a new queue file reuses numbers *)
    Index := (LatestBillet + i) MOD TABLE_SIZE;
    Billets[Index].IsTracked := Billets[Index].IsTracked AND Pieces[Billets[Index].Piece].IsTracked;
    IF Billets[Index].Number = AlarmNumber THEN
        AlarmIndex := SEL(Billets[Index].IsTracked, -1, Index);
    END_IF;
    IF Billets[Index].Number = VerdictNumber THEN
        VerdictIndex := SEL(Billets[Index].IsTracked, -1, Index);
    END_IF;
END_FOR;

(* Take one alarm a scan. While our table is full, or reports are pending, it waits in the box. *)
Vacant := -1;
FOR i := 0 TO 255 DO
    IF NOT Marks[i].InUse THEN
        Vacant := i;
    END_IF;
END_FOR;
IF Valid AND Next < ALARM_SLOTS AND Rx[Slot] <> 16#0000 AND Vacant >= 0 AND ReportCount = 0 THEN
    Tx[WRITE_ALARM_SEQUENCE] := Rx[Slot];
    FurtherBillets := UINT_TO_DINT(WORD_TO_UINT(Rx[Slot + ALARM_FURTHER_BILLETS]));
    IF AlarmIndex < 0 OR FurtherBillets > 0 THEN
        NextReportNumber := AlarmNumber;
        ReportCount := 1 + FurtherBillets;
    ELSE
        Marks[Vacant].InUse := TRUE;
        Marks[Vacant].IsStarted := FALSE;
        Marks[Vacant].Billet := AlarmIndex;
        Marks[Vacant].Head := WORD_TO_UINT(Rx[Slot + ALARM_HEAD]);
        (* A mark to the tail needs no special case: the tail of its piece ends every mark. *)
        Marks[Vacant].StartMm := LIMIT(-MAX_POSITION_MM,
            BilletscanDint(Rx[Slot + ALARM_START_MM], Rx[Slot + ALARM_START_MM + 1]), MAX_POSITION_MM);
        Marks[Vacant].EndMm := LIMIT(-MAX_POSITION_MM,
            BilletscanDint(Rx[Slot + ALARM_END_MM], Rx[Slot + ALARM_END_MM + 1]), MAX_POSITION_MM);
        Billets[AlarmIndex].HasMarks := TRUE;
        (* Uninspected steel ahead of the origin: the box missed the leading edge, so LagMm is not only lag. *)
        IF Rx[Slot + ALARM_KIND] = KIND_UNINSPECTED AND Marks[Vacant].StartMm < 0
            AND Billets[AlarmIndex].LagMm > ToleranceMm / 2 THEN
            Billets[AlarmIndex].IsWholePiece := FALSE;
            Billets[AlarmIndex].IsPositionUncertain := TRUE;
        END_IF;
        IF (Rx[Slot + ALARM_FLAGS] AND MissedFlags) <> 16#0000 OR Marks[Vacant].Head > 4 THEN
            Billets[AlarmIndex].IsMissed := TRUE;
        END_IF;
    END_IF;
END_IF;

(* 7. Verdicts. A good one must account for all of its piece. *)
NewVerdict := IsVerdictWaiting AND ReportCount = 0;
IF NewVerdict THEN
    Slot := VERDICTS_ADDRESS;
    Tx[WRITE_VERDICT_SEQUENCE] := Rx[Slot];
    VerdictBillet := VerdictNumber;
    VerdictGood := FALSE;
    FurtherBillets := UINT_TO_DINT(WORD_TO_UINT(Rx[Slot + VERDICT_FURTHER_BILLETS]));
    IsFlagged := (Rx[Slot + VERDICT_FLAGS] AND MissedFlags) <> 16#0000;
    IF VerdictIndex >= 0 AND FurtherBillets = 0 THEN
        PieceIndex := Billets[VerdictIndex].Piece;
        DifferenceMm := Pieces[PieceIndex].LeadMm - Pieces[PieceIndex].TailMm - LengthMm;
        Billets[VerdictIndex].IsMissed := Billets[VerdictIndex].IsMissed OR IsFlagged;
        VerdictGood := Rx[Slot + VERDICT_VERDICT] = 16#0001 AND DifferenceMm <= LENGTH_SLACK_MM
            AND Billets[VerdictIndex].IsWholePiece
            AND NOT Billets[VerdictIndex].IsMissed AND NOT Billets[VerdictIndex].HasVerdict;
        Billets[VerdictIndex].HasVerdict := TRUE;
        Billets[VerdictIndex].LengthMm := LengthMm;
    ELSIF IsFlagged THEN
        NextReportNumber := VerdictNumber;
        ReportCount := 1 + FurtherBillets;
    END_IF;
ELSIF Valid AND Rx[VERDICTS_ADDRESS] = 16#0000 THEN
    Tx[WRITE_VERDICT_SEQUENCE] := 16#0000;
END_IF;

(* 8. The barrier at the gun checks the gun distance and the encoder, on each leading edge. *)
IF SteelAtGun AND IsForward AND GunGapMm > DROPOUT_MM AND GunDistanceMm > 0 THEN
    PieceIndex := -1;
    NearestMm := MAX_POSITION_MM;
    FOR i := 0 TO TABLE_SIZE - 1 DO
        DifferenceMm := ABS(Pieces[i].LeadMm - ScanMm / 2 - GunDistanceMm);
        IF Pieces[i].IsTracked AND DifferenceMm < NearestMm THEN
            PieceIndex := i;
            NearestMm := DifferenceMm;
        END_IF;
    END_FOR;
    IF PieceIndex >= 0 THEN
        Pieces[PieceIndex].IsShifted := Pieces[PieceIndex].IsShifted
            OR BilletscanExceedsTolerance(NearestMm, MAX(ScanMm, Pieces[PieceIndex].ScanMm), ToleranceMm);
    END_IF;
END_IF;
GunGapMm := SEL(SteelAtGun, MIN(GunGapMm + ABS(StepMm), MAX_POSITION_MM), 0);

(* 9. The guns follow the encoder, with or without the box. They switch on the scan that is nearest to each end of
   a mark. A mark shorter than a scan still fires once. *)
FOR g := 1 TO 4 DO
    Gun[g] := FALSE;
END_FOR;
PaintMm := GunDistanceMm - GunLeadMm - ScanMm / 2;
FOR i := 0 TO 255 DO
    Index := Marks[i].Billet;
    IF Marks[i].InUse AND (NOT Billets[Index].IsTracked OR GunDistanceMm <= 0) THEN
        Billets[Index].IsMissed := TRUE;
        Marks[i].InUse := FALSE;
    ELSIF Marks[i].InUse THEN
        PieceIndex := Billets[Index].Piece;
        OriginMm := Pieces[PieceIndex].LeadMm - SEL(Billets[Index].IsWholePiece, Billets[Index].LagMm, 0);
        StartMm := OriginMm - Marks[i].StartMm;
        EndMm := OriginMm - Marks[i].EndMm;
        (* The box has divided the piece at a gap that fell between two scans. *)
        IF Pieces[PieceIndex].Number <> Billets[Index].Number AND Billets[Index].LengthMm > 0 THEN
            EndMm := MAX(EndMm, OriginMm - Billets[Index].LengthMm);
        END_IF;
        IsOutside := StartMm < Pieces[PieceIndex].TailMm - ToleranceMm OR EndMm > Pieces[PieceIndex].LeadMm + ToleranceMm;
        StartMm := LIMIT(Pieces[PieceIndex].TailMm, StartMm, Pieces[PieceIndex].LeadMm);
        EndMm := LIMIT(Pieces[PieceIndex].TailMm, EndMm, Pieces[PieceIndex].LeadMm);
        IF StartMm >= PaintMm THEN
            IsLate := SEL(Marks[i].IsStarted, StartMm, EndMm) - PaintMm - ScanMm / 2 > ToleranceMm / 2;
            IF IsLate OR IsOutside THEN
                Billets[Index].IsMissed := TRUE;
            END_IF;
            IF IsForward AND NOT Stopped.Q THEN
                IsFiring := EndMm < PaintMm OR NOT (Marks[i].IsStarted OR IsLate OR IsOutside);
                (* With a valve delay, the gun opens before the leading edge reaches its barrier. *)
                IF IsFiring AND GunGapMm > DROPOUT_MM AND Pieces[PieceIndex].LeadMm - GunDistanceMm > ToleranceMm THEN
                    IsFiring := FALSE;
                    Billets[Index].IsMissed := TRUE;
                END_IF;
                FOR g := 1 TO 4 DO
                    Gun[g] := Gun[g] OR (IsFiring AND (Marks[i].Head = 0 OR Marks[i].Head = INT_TO_UINT(g)));
                END_FOR;
                Marks[i].IsStarted := TRUE;
                Marks[i].InUse := EndMm < PaintMm;
            END_IF;
        END_IF;
    END_IF;
END_FOR;

(* 10. Report one billet at a time, with a scan between two reports so that each has a rising edge. *)
Index := -1;
FOR i := 0 TO TABLE_SIZE - 1 DO
    PieceIndex := Billets[i].Piece;
    IF Billets[i].IsTracked AND Pieces[PieceIndex].IsShifted THEN
        Billets[i].IsPositionUncertain := TRUE;
    END_IF;
    (* If the box's length is not the barrier's, the box missed an end or the encoders disagree. *)
    IF Billets[i].IsTracked AND Billets[i].HasVerdict THEN
        DifferenceMm := Pieces[PieceIndex].LeadMm - Pieces[PieceIndex].TailMm - Billets[i].LengthMm;
        IF BilletscanExceedsTolerance(DifferenceMm, Pieces[PieceIndex].ScanMm, ToleranceMm) THEN
            Billets[i].IsPositionUncertain := TRUE;
        END_IF;
        IF DifferenceMm > LENGTH_SLACK_MM AND Pieces[PieceIndex].Number = Billets[i].Number THEN
            Pieces[PieceIndex].IsLongerThanVerdict := TRUE;
        END_IF;
    END_IF;
    Billets[i].IsMissed := Billets[i].IsMissed OR (Billets[i].HasMarks AND Billets[i].IsPositionUncertain);
    IF Billets[i].IsMissed AND NOT Billets[i].IsReported THEN
        Index := i;
    END_IF;
END_FOR;
MarkMissed := NOT MarkMissed AND (Index >= 0 OR ReportCount > 0);
IF MarkMissed AND Index >= 0 THEN
    MissedBillet := Billets[Index].Number;
    Billets[Index].IsReported := TRUE;
ELSIF MarkMissed THEN
    MissedBillet := NextReportNumber;
    NextReportNumber := NextReportNumber + 1;
    ReportCount := ReportCount - 1;
END_IF;

(* 11. Neither a number nor a good verdict may carry over to the next piece. *)
Billet := 0;
IF Valid AND NOT Stalled.Q AND Pieces[LatestPiece].IsTracked AND NOT Pieces[LatestPiece].IsLongerThanVerdict
    AND NOT (HasGap AND IsGapOpen AND GapEndMm < MAX_NUMBER_DELAY_MM) THEN
    Billet := Pieces[LatestPiece].Number;
END_IF;
IF (Billet <> VerdictBillet AND NOT NewVerdict) OR (MarkMissed AND MissedBillet = VerdictBillet) THEN
    VerdictGood := FALSE;
END_IF;

Beat := Beat MOD 65535 + 1;
Tx[WRITE_PLC_HEARTBEAT] := UINT_TO_WORD(Beat);
Tx[WRITE_BILLET_PRESENT] := SEL(SteelAtReference, WORD#1, WORD#2);
Tx[WRITE_RECIPE] := UINT_TO_WORD(Recipe);
Tx[WRITE_LINE_SPEED_MM_S] := UINT_TO_WORD(LineSpeedMmS);
FOR i := 0 TO 15 DO
    Tx[WRITE_PIECE_ID + i] := PieceId[i];
END_FOR;
END_FUNCTION_BLOCK
