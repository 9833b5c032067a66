using System;

namespace Tickwire.Tests
{
    /// <summary>The package as a game uses it, against a real server. scripts/test-sdk builds and runs it.</summary>
    static class Program
    {
        /// <summary>It serves sdk/test-modes.toml, with one bot in its relay room.</summary>
        public static string Gateway { get; private set; } = "";

        /// <summary>Three bots have scores in its first season, the second has begun, and it is closed for maintenance.</summary>
        public static string ClosedGateway { get; private set; } = "";

        static int Main(string[] arguments)
        {
            Gateway = arguments[0];
            if (arguments[1] == "abandon")
            {
                LifetimeTests.PlayAndNeverDispose();
                return 0;
            }
            ClosedGateway = arguments[1];
            Action[] tests =
            {
                PlayTests.PlaysBesideABotAndResumes,
                PlayTests.AFrameAllocatesNothing,
                PlayTests.APredictionKeepsItsViewWhenItIsConfirmed,
                PlayTests.ALeadersResultReachesTheHistory,
                PlayTests.GetsTheStepsOfASimulatedObject,
                PredictionTests.AStepInCSharpAgreesWithTheServersAndAllocatesNothing,
                PredictionTests.AViewFollowsWhatTheStepMakes,
                TeamTests.SecretsReachOnlyTheirAudiences,
                GatewayTests.SavedDataFollowsTheCredentials,
                GatewayTests.SavedNumbersComeBackExactly,
                GatewayTests.AnUnlinkedDeviceIsToldToSignInAndIsNoNewGuest,
                GatewayTests.CancellingAJoinGivesUpThePlaceInTheQueue,
                GatewayTests.APartyIsSeatedTogether,
                GatewayTests.APastSeasonIsReadInPagesAndAroundAPlayer,
                GatewayTests.AJoinIsToldOfMaintenance,
                MisuseTests.BadArgumentsThrow,
                MisuseTests.UseAfterDisposeThrows,
                UnityTests.TheSampleShowsTwoMovingCubes,
                LifetimeTests.APlaceInADocumentOutlivesItsRoot,
                LifetimeTests.AHundredClientsLeaveNoThreadOrSocket,
                LifetimeTests.AClientThatIsNeverDisposedOfLeavesNoneEither,
            };
            foreach (Action test in tests)
            {
                try
                {
                    test();
                }
                catch (Exception error)
                {
                    Console.Error.WriteLine($"FAILED {test.Method.Name}: {error}");
                    return 1;
                }
                Console.WriteLine($"ok {test.Method.Name}");
            }
            return 0;
        }
    }
}
