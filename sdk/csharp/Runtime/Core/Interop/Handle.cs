#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Tickwire
{
    /// <summary>
    /// A native object, destroyed by Dispose or else by the finalizer, as on an editor's script reload. The library
    /// looks every handle up, so a call that races with Dispose gets an error and needs no reference count.
    /// </summary>
    internal sealed unsafe class Handle : SafeHandle
    {
        readonly string owner;
        readonly Func<IntPtr, ResultCode> destroy;

        public Handle(TwClient* client)
            : this(client, nameof(TickwireClient), static it => Native.tw_client_destroy((TwClient*)it)) { }

        public Handle(TwSession* session)
            : this(session, nameof(Session), static it => Native.tw_session_destroy((TwSession*)it)) { }

        // Only its client disposes of a call that is still being awaited.
        public Handle(TwCall* call)
            : this(call, nameof(TickwireClient), static it => Native.tw_call_destroy((TwCall*)it)) { }

        public Handle(TwDocument* document)
            : this(document, nameof(Json), static it => Native.tw_document_destroy((TwDocument*)it)) { }

        Handle(void* token, string owner, Func<IntPtr, ResultCode> destroy) : base(IntPtr.Zero, ownsHandle: true)
        {
            (this.owner, this.destroy) = (owner, destroy);
            SetHandle((IntPtr)token);
        }

        public override bool IsInvalid => handle == IntPtr.Zero;

        public TwClient* AsClient => (TwClient*)Token;

        public TwSession* AsSession => (TwSession*)Token;

        public TwCall* AsCall => (TwCall*)Token;

        public TwDocument* AsDocument => (TwDocument*)Token;

        IntPtr Token => IsClosed ? throw new ObjectDisposedException(owner) : handle;

        protected override bool ReleaseHandle() => destroy(handle) == ResultCode.Ok;
    }
}
