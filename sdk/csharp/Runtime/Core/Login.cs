#nullable enable
namespace Tickwire
{
    /// <summary>Who a <see cref="TickwireClient"/> is.</summary>
    public sealed class Login
    {
        byte[]? credentials, deviceId, providerToken, refreshToken, name, password;
        bool createAccount;

        Login() { }

        /// <summary>A new guest. Save the client's credentials, or the account is lost at exit.</summary>
        public static Login Guest() => new();

        /// <summary>The login that <see cref="TickwireClient.ExportCredentials"/> saved.</summary>
        public static Login Restore(string credentials) =>
            new() { credentials = Utf8.Encode(credentials, nameof(credentials)) };

        /// <summary>The guest with this secret of 16 to 128 characters. Hardware ids make poor ones, as they collide.</summary>
        public static Login Device(string deviceId) => new() { deviceId = Utf8.Encode(deviceId, nameof(deviceId)) };

        /// <summary>The account with this name and password.</summary>
        public static Login Password(string name, string password) =>
            new() { name = Utf8.Encode(name, nameof(name)), password = Utf8.Encode(password, nameof(password)) };

        /// <summary>A new account with a name and a password.</summary>
        public static Login Register(string name, string password)
        {
            Login login = Password(name, password);
            login.createAccount = true;
            return login;
        }

        /// <summary>The account behind a JWT from one of the gateway's identity providers.</summary>
        public static Login Provider(string token) => new() { providerToken = Utf8.Encode(token, nameof(token)) };

        /// <summary>A login that the studio's own backend started for the player.</summary>
        public static Login RefreshToken(string token) => new() { refreshToken = Utf8.Encode(token, nameof(token)) };

        internal unsafe delegate ResultCode User(TwLogin* login);

        internal unsafe Handle CreateClient(byte[] gateways)
        {
            Handle? created = null;
            Lend(login =>
            {
                TwClient* client;
                fixed (byte* urls = gateways) Native.tw_client_create(urls, login, &client).Check();
                created = new Handle(client);
                return ResultCode.Ok;
            });
            return created!;
        }

        /// <summary>The native form lasts until <paramref name="use"/> returns.</summary>
        internal unsafe ResultCode Lend(User use)
        {
            fixed (byte* saved = credentials, device = deviceId, provider = providerToken)
            fixed (byte* refresh = refreshToken, account = name, secret = password)
            {
                var login = new TwLogin
                {
                    credentials = saved,
                    device_id = device,
                    provider_token = provider,
                    refresh_token = refresh,
                    name = account,
                    password = secret,
                    create_account = createAccount,
                };
                return use(&login);
            }
        }
    }
}
