package auth

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"
)

// socketID, diagRequest and diagReply mirror inet_diag_sockid, inet_diag_req_v2 and
// inet_diag_msg of sock_diag(7). A sock_diag lookup takes about 50 microseconds, whereas
// reading /proc/net/tcp takes milliseconds.
type (
	socketID struct {
		SourcePort, DestinationPort [2]byte // in network byte order (big-endian)
		Source, Destination         [16]byte
		Interface                   uint32
		Cookie                      [2]uint32
	}
	diagRequest struct {
		Header                               unix.NlMsghdr
		Family, Protocol, Extensions, Unused uint8
		States                               uint32
		ID                                   socketID
	}
	diagReply struct {
		Header                        unix.NlMsghdr
		Family, State, Timer, Retries uint8
		ID                            socketID
		Expires, ReadQueue, SendQueue uint32
		UserID, Inode                 uint32
	}
)

// findPeerUser returns the user ID (UID) that owns the TCP socket at remote, the peer of a
// loopback connection to local.
func findPeerUser(local, remote netip.AddrPort) (int, error) {
	const anyValue = ^uint32(0)
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: anyValue}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if remote.Addr().Unmap().Is4() {
		request.Family = unix.AF_INET
	}
	request.ID.Cookie = [2]uint32{anyValue, anyValue}
	binary.BigEndian.PutUint16(request.ID.SourcePort[:], remote.Port())
	binary.BigEndian.PutUint16(request.ID.DestinationPort[:], local.Port())
	copy(request.ID.Source[:], remote.Addr().Unmap().AsSlice())
	copy(request.ID.Destination[:], local.Addr().Unmap().AsSlice())

	reply, err := querySocket(request)
	if err != nil {
		return 0, fmt.Errorf("sock_diag: %w", err)
	}
	// A closed socket has inode 0 and is reported as owned by root. If the socket no longer
	// exists, the kernel can return a listening socket on the same port. Both cases are
	// rejected.
	if reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY || reply.Inode == 0 || reply.ID.DestinationPort != request.ID.DestinationPort {
		return 0, errors.New("the kernel reports no open socket at the caller's address")
	}
	return int(reply.UserID), nil
}

func querySocket(request diagRequest) (reply diagReply, err error) {
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return reply, err
	}
	defer unix.Close(socket)
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return reply, err
	}
	if err := unix.Sendto(socket, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return reply, err
	}
	// The kernel queues its reply before Sendto returns, so a non-blocking read is sufficient.
	buffer := make([]byte, 1024)
	if _, _, err := unix.Recvfrom(socket, buffer, unix.MSG_DONTWAIT); err != nil {
		return reply, err
	}
	_, err = binary.Decode(buffer, binary.NativeEndian, &reply)
	return reply, err
}
